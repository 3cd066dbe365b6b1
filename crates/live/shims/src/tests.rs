use crate::callbacks::{self, Signature, SpaceHandle, Usual};
use crate::environment::JobPlace;
use crate::wire::{self, WireRecord};

#[test]
fn a_record_is_read_only_if_it_is_whole_and_holds_its_parameters() {
    let words = [wire::header(7, 2, 4), 100, 11, 22, 99];
    let record = WireRecord::first_of(&words).unwrap();
    assert_eq!(record.id(), 7);
    assert_eq!(record.time_ns(), 100);
    assert_eq!(record.parameters(), [11, 22]);
    assert_eq!(record.get(2), 0);
    for length in 0..4 {
        assert!(WireRecord::first_of(&words[..length]).is_none());
    }
    assert!(WireRecord::first_of(&[wire::header(7, 1, 2), 0, 0]).is_none());
    assert!(WireRecord::first_of(&[wire::header(7, 0, 0), 0]).is_none());
}

#[test]
fn a_text_that_is_null_or_reaches_past_its_record_is_none() {
    let words = [
        wire::header(7, 3, 6),
        0,
        wire::text_parameter(5, 3),
        wire::text_parameter(5, 9),
        wire::NO_TEXT,
        u64::from_ne_bytes(*b"abcdefgh"),
        0,
    ];
    let record = WireRecord::first_of(&words).unwrap();
    assert_eq!(record.lossy_text(0), "abc");
    assert_eq!(record.text(1), None);
    assert_eq!(record.text(2), None);
}

#[test]
fn every_callback_has_its_own_id_and_fits_the_arrays_made_for_it() {
    for signature in callbacks::ALL {
        assert_eq!(
            Signature::of(signature.id).unwrap().category,
            signature.category
        );
        assert_eq!(Signature::of(signature.id).unwrap().name, signature.name);
        assert!(signature.parameters.len() <= callbacks::MOST_FIXED_PARAMETERS);
        assert_eq!(signature.end().is_some(), signature.closer.is_some());
        assert!(signature.usual_end().len() <= callbacks::MOST_END_PARAMETERS);
    }
    assert!(Signature::of(wire::PADDING).is_none());
    assert!(Signature::of(wire::THREAD).is_none());
}

#[test]
fn repeated_parameters_are_numbered() {
    let dependences = Signature::of(callbacks::DEPENDENCES).unwrap();
    let keys = [0, 1, 2, 3].map(|index| dependences.key_at(index));
    assert_eq!(keys, ["task", "variable 0", "dependence 0", "variable 1"]);
    assert_eq!(Signature::of(callbacks::END_FOR).unwrap().type_at(1), None);
}

#[test]
fn an_end_usually_repeats_its_begin_but_for_the_endpoint() {
    let usual = Signature::of(callbacks::MASKED).unwrap().usual_end();
    assert_eq!(
        usual[..2],
        [Usual::Value(callbacks::SCOPE_END), Usual::FromBegin(1)]
    );
}

#[test]
fn a_long_space_name_is_cut_to_what_kokkos_would_pass() {
    assert_eq!(size_of::<SpaceHandle>(), 64);
    assert_eq!(SpaceHandle::new(b"Cuda").name(), b"Cuda");
    assert_eq!(SpaceHandle::new(&[b'x'; 100]).name(), [b'x'; 63]);
}

#[test]
fn the_innermost_launcher_gives_the_rank() {
    let place = JobPlace::from_variables(|name| match name {
        "SLURM_PROCID" => Some("0".to_owned()),
        "SLURM_STEP_NUM_TASKS" => Some("1".to_owned()),
        "OMPI_COMM_WORLD_RANK" => Some("not a number".to_owned()),
        "PMI_RANK" => Some("5".to_owned()),
        _ => None,
    });
    assert_eq!(
        place,
        Some(JobPlace {
            rank: 5,
            ranks: None
        })
    );
    assert_eq!(JobPlace::from_variables(|_| None), None);
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
fn a_shim_is_unpacked_for_its_owner_alone_and_removed_with_its_folder() {
    use std::os::unix::fs::PermissionsExt;

    let (folder, path) = crate::RECORDER.unpack(&std::env::temp_dir()).unwrap();
    assert!(std::fs::read(&path).unwrap().starts_with(b"\x7fELF"));
    let mode = folder.path().metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o077, 0);
    drop(folder);
    assert!(!path.exists());
}
