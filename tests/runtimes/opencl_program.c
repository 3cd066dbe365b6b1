// Runs a kernel three times, with known sizes, on a queue that did not ask for profiling.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <stdio.h>

static const char *source = "kernel void fill(global int *out, local int *own) {"
                            "  own[get_local_id(0)] = 7; out[get_global_id(0)] = own[get_local_id(0)]; }";

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    cl_event event;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "fill", NULL);
    int values[64];
    cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof values, NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    clSetKernelArg(kernel, 1, 256, NULL);
    size_t global[] = {64, 2}, group[] = {16, 1}, uneven[] = {7, 1};
    clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, group, 0, NULL, NULL);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, global, NULL, 0, NULL, &event);
    int waited = clWaitForEvents(1, &event) | clReleaseEvent(event);
    int refused = clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, uneven, 0, NULL, NULL);
    clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, group, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
    printf("%d %d %d\n", values[63], waited, refused);
}
