//! Reads the device identifiers that Kokkos and OpenMP pass.
//!
//! ```text
//! Kokkos 3.6 and later   type (8 bits), device (7), instance (17)
//! earlier                type (8 bits), instance (24)
//! ```

use tracereel_model::{DeviceId, DeviceType};
use tracereel_shims::callbacks::Type;

const BITS_BELOW_TYPE: u32 = 24;
const INSTANCE_BITS: u32 = 17;
/// All the bits below the type. A fence for a deep copy, on no instance in particular, sets them.
const BELOW_TYPE: u32 = (1 << BITS_BELOW_TYPE) - 1;
/// Old Kokkos's number for an unknown type, which was later given to a new one.
const OLD_UNKNOWN_TYPE: u16 = 8;

/// The device that a parameter names, if any.
pub fn device_of(parameter: Type, word: u64, has_old_device_ids: bool) -> Option<DeviceId> {
    // OpenMP's negative numbers stand for no device.
    let bits = u32::try_from(word).ok()?;
    match parameter {
        Type::OmpDevice => Some(DeviceId {
            device_type: DeviceType::OPENMP_TARGET,
            device: bits,
            instance: None,
        }),
        Type::KokkosDevice => Some(kokkos_device(bits, has_old_device_ids)),
        _ => None,
    }
}

fn kokkos_device(bits: u32, is_old: bool) -> DeviceId {
    let type_number = (bits >> BITS_BELOW_TYPE) as u16;
    let rest = bits & BELOW_TYPE;
    let mut id = DeviceId {
        device_type: DeviceType(type_number.min(DeviceType::UNKNOWN.0)),
        device: 0,
        instance: None,
    };
    if rest == BELOW_TYPE {
        return id;
    }
    if is_old {
        if type_number >= OLD_UNKNOWN_TYPE {
            id.device_type = DeviceType::UNKNOWN;
        }
        id.instance = Some(rest);
    } else {
        id.device = rest >> INSTANCE_BITS;
        id.instance = Some(rest % (1 << INSTANCE_BITS));
    }
    id
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(device_type: DeviceType, device: u32, instance: Option<u32>) -> DeviceId {
        DeviceId {
            device_type,
            device,
            instance,
        }
    }

    #[test]
    fn kokkos_identifiers_are_read_by_the_interfaces_version() {
        let cuda = u32::from(DeviceType::CUDA.0) << 24;
        let bits = cuda | 3 << 17 | 5;
        assert_eq!(kokkos_device(bits, false), id(DeviceType::CUDA, 3, Some(5)));
        assert_eq!(
            kokkos_device(bits, true),
            id(DeviceType::CUDA, 0, Some(3 << 17 | 5))
        );
        assert_eq!(
            kokkos_device(cuda | 0xff_ffff, false),
            id(DeviceType::CUDA, 0, None)
        );
        assert_eq!(
            kokkos_device(8 << 24, true).device_type,
            DeviceType::UNKNOWN
        );
        assert_eq!(
            kokkos_device(200 << 24, false).device_type,
            DeviceType::UNKNOWN
        );
    }

    #[test]
    fn a_negative_openmp_device_is_none() {
        assert_eq!(device_of(Type::OmpDevice, -1i64 as u64, false), None);
        assert_eq!(
            device_of(Type::OmpDevice, 2, false),
            Some(id(DeviceType::OPENMP_TARGET, 2, None))
        );
    }
}
