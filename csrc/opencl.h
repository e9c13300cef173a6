/* OpenCL's only declaration. To use a call, declare it in the first part, as below or as Khronos's
 * headers spell it: build.py makes its wrapper. The second part is only for webclpy.raw.
 *
 * Handles are pointers, declared as integers of the same width so that Python sees ints. */

typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_ulong;

typedef uintptr_t cl_platform_id, cl_device_id, cl_context, cl_command_queue, cl_mem, cl_sampler, cl_program, cl_kernel, cl_event;
typedef cl_ulong cl_device_type, cl_command_queue_properties, cl_mem_flags, cl_map_flags, cl_mem_migration_flags;
typedef cl_ulong cl_queue_properties, cl_mem_properties, cl_sampler_properties, cl_svm_mem_flags;
typedef cl_uint cl_bool, cl_mem_object_type, cl_buffer_create_type, cl_addressing_mode, cl_filter_mode;
typedef cl_uint cl_platform_info, cl_device_info, cl_context_info, cl_command_queue_info, cl_mem_info, cl_image_info, cl_sampler_info;
typedef cl_uint cl_program_info, cl_program_build_info, cl_kernel_info, cl_kernel_arg_info, cl_kernel_work_group_info, cl_event_info, cl_profiling_info;
typedef cl_uint cl_kernel_sub_group_info, cl_kernel_exec_info, cl_pipe_info;
typedef intptr_t cl_context_properties, cl_device_partition_property, cl_pipe_properties;

typedef struct {
    cl_uint order, type;
} cl_image_format;

typedef struct {
    cl_mem_object_type type;
    size_t width, height, depth, array_size, row_pitch, slice_pitch;
    cl_uint mip_levels, samples;
    cl_mem buffer;
} cl_image_desc;

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count);
cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info name, size_t room, void *value, size_t *size);
cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *devices, cl_uint *count);
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void *value, size_t *size);
cl_int clCreateSubDevices(cl_device_id device, const cl_device_partition_property *properties, cl_uint room, cl_device_id *devices, cl_uint *count);

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices, void *notify, void *data, cl_int *errcode_ret);
cl_int clGetContextInfo(cl_context context, cl_context_info name, size_t room, void *value, size_t *size);
cl_int clRetainContext(cl_context context);
cl_int clReleaseContext(cl_context context);

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties properties, cl_int *errcode_ret);
cl_int clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info name, size_t room, void *value, size_t *size);
cl_int clRetainCommandQueue(cl_command_queue queue);
cl_int clReleaseCommandQueue(cl_command_queue queue);
cl_int clFlush(cl_command_queue queue);
cl_int clFinish(cl_command_queue queue);

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr, cl_int *errcode_ret);
cl_mem clCreateSubBuffer(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type, const size_t *region, cl_int *errcode_ret);
cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format, const cl_image_desc *description, void *host_ptr, cl_int *errcode_ret);
cl_int clGetSupportedImageFormats(cl_context context, cl_mem_flags flags, cl_mem_object_type type, cl_uint room, cl_image_format *formats, cl_uint *count);
cl_int clSetMemObjectDestructorCallback(cl_mem memory, void *notify, void *data);
cl_int clGetMemObjectInfo(cl_mem memory, cl_mem_info name, size_t room, void *value, size_t *size);
cl_int clGetImageInfo(cl_mem image, cl_image_info name, size_t room, void *value, size_t *size);
cl_int clRetainMemObject(cl_mem memory);
cl_int clReleaseMemObject(cl_mem memory);

cl_sampler clCreateSampler(cl_context context, cl_bool normalized, cl_addressing_mode addressing, cl_filter_mode filter, cl_int *errcode_ret);
cl_int clGetSamplerInfo(cl_sampler sampler, cl_sampler_info name, size_t room, void *value, size_t *size);
cl_int clReleaseSampler(cl_sampler sampler);

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings, const size_t *lengths, cl_int *errcode_ret);
cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices, const size_t *lengths, const unsigned char **binaries, cl_int *statuses, cl_int *errcode_ret);
cl_program clCreateProgramWithIL(cl_context context, const void *il, size_t length, cl_int *errcode_ret);
cl_int clCompileProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options, cl_uint header_count, const cl_program *headers, const char **header_names, void *notify, void *data);
cl_program clLinkProgram(cl_context context, cl_uint count, const cl_device_id *devices, const char *options, cl_uint input_count, const cl_program *inputs, void *notify, void *data, cl_int *errcode_ret);
cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options, void *notify, void *data);
cl_int clGetProgramInfo(cl_program program, cl_program_info name, size_t room, void *value, size_t *size);
cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info name, size_t room, void *value, size_t *size);
cl_int clReleaseProgram(cl_program program);

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *errcode_ret);
cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value);
cl_int clGetKernelInfo(cl_kernel kernel, cl_kernel_info name, size_t room, void *value, size_t *size);
cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t room, void *value, size_t *size);
cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name, size_t room, void *value, size_t *size);
cl_int clGetKernelSubGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_sub_group_info name, size_t input_size, const void *input, size_t room, void *value, size_t *size);
cl_int clReleaseKernel(cl_kernel kernel);

cl_event clCreateUserEvent(cl_context context, cl_int *errcode_ret);
cl_int clSetUserEventStatus(cl_event event, cl_int status);
cl_int clSetEventCallback(cl_event event, cl_int status, void *notify, void *data);
cl_int clWaitForEvents(cl_uint count, const cl_event *events);
cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t room, void *value, size_t *size);
cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t room, void *value, size_t *size);
cl_int clRetainEvent(cl_event event);
cl_int clReleaseEvent(cl_event event);

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *global, const size_t *local, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint waits, const cl_event *wait_list, cl_event *event);

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size, void *ptr, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size, const void *ptr, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem source, cl_mem target, size_t source_offset, size_t target_offset, size_t size, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size, size_t offset, size_t size, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t *origin, const size_t *host_origin, const size_t *region, size_t row_pitch, size_t slice_pitch, size_t host_row_pitch, size_t host_slice_pitch, void *ptr, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, const size_t *origin, const size_t *host_origin, const size_t *region, size_t row_pitch, size_t slice_pitch, size_t host_row_pitch, size_t host_slice_pitch, const void *ptr, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem source, cl_mem target, const size_t *source_origin, const size_t *target_origin, const size_t *region, size_t source_row_pitch, size_t source_slice_pitch, size_t target_row_pitch, size_t target_slice_pitch, cl_uint waits, const cl_event *wait_list, cl_event *event);
void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags, size_t offset, size_t size, cl_uint waits, const cl_event *wait_list, cl_event *event, cl_int *errcode_ret);
cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint count, const cl_mem *objects, cl_mem_migration_flags flags, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem memory, void *mapped_ptr, cl_uint waits, const cl_event *wait_list, cl_event *event);

cl_int clEnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t *origin, const size_t *region, size_t row_pitch, size_t slice_pitch, void *ptr, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t *origin, const size_t *region, size_t row_pitch, size_t slice_pitch, const void *ptr, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueFillImage(cl_command_queue queue, cl_mem image, const void *color, const size_t *origin, const size_t *region, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueCopyImage(cl_command_queue queue, cl_mem source, cl_mem target, const size_t *source_origin, const size_t *target_origin, const size_t *region, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer, const size_t *origin, const size_t *region, size_t offset, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset, const size_t *origin, const size_t *region, cl_uint waits, const cl_event *wait_list, cl_event *event);

/* Only for webclpy.raw: the rest of OpenCL 3.0, and some extensions. */

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name);
cl_int clUnloadPlatformCompiler(cl_platform_id platform);
cl_int clRetainDevice(cl_device_id device);
cl_int clReleaseDevice(cl_device_id device);
cl_int clGetDeviceAndHostTimer(cl_device_id device, cl_ulong *device_time, cl_ulong *host_time);
cl_int clGetHostTimer(cl_device_id device, cl_ulong *host_time);
cl_context clCreateContextFromType(const cl_context_properties *properties, cl_device_type type, void *notify, void *data, cl_int *errcode_ret);
cl_int clSetContextDestructorCallback(cl_context context, void *notify, void *data);
cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device, const cl_queue_properties *properties, cl_int *errcode_ret);
cl_int clSetDefaultDeviceCommandQueue(cl_context context, cl_device_id device, cl_command_queue queue);

cl_mem clCreateBufferWithProperties(cl_context context, const cl_mem_properties *properties, cl_mem_flags flags, size_t size, void *host_ptr, cl_int *errcode_ret);
cl_mem clCreateImageWithProperties(cl_context context, const cl_mem_properties *properties, cl_mem_flags flags, const cl_image_format *format, const cl_image_desc *description, void *host_ptr, cl_int *errcode_ret);
cl_mem clCreatePipe(cl_context context, cl_mem_flags flags, cl_uint packet_size, cl_uint packets, const cl_pipe_properties *properties, cl_int *errcode_ret);
cl_int clGetPipeInfo(cl_mem pipe, cl_pipe_info name, size_t room, void *value, size_t *size);
void *clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags, const size_t *origin, const size_t *region, size_t *row_pitch, size_t *slice_pitch, cl_uint waits, const cl_event *wait_list, cl_event *event, cl_int *errcode_ret);
cl_sampler clCreateSamplerWithProperties(cl_context context, const cl_sampler_properties *properties, cl_int *errcode_ret);
cl_int clRetainSampler(cl_sampler sampler);

cl_program clCreateProgramWithBuiltInKernels(cl_context context, cl_uint count, const cl_device_id *devices, const char *names, cl_int *errcode_ret);
cl_int clSetProgramSpecializationConstant(cl_program program, cl_uint id, size_t size, const void *value);
cl_int clSetProgramReleaseCallback(cl_program program, void *notify, void *data);
cl_int clRetainProgram(cl_program program);
cl_int clCreateKernelsInProgram(cl_program program, cl_uint room, cl_kernel *kernels, cl_uint *count);
cl_kernel clCloneKernel(cl_kernel kernel, cl_int *errcode_ret);
cl_int clSetKernelExecInfo(cl_kernel kernel, cl_kernel_exec_info name, size_t size, const void *value);
cl_int clRetainKernel(cl_kernel kernel);
cl_int clEnqueueNativeKernel(cl_command_queue queue, void *function, void *arguments, size_t size, cl_uint count, const cl_mem *objects, const void **places, cl_uint waits, const cl_event *wait_list, cl_event *event);

void *clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment);
void clSVMFree(cl_context context, void *pointer);
cl_int clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint index, const void *pointer);
cl_int clEnqueueSVMFree(cl_command_queue queue, cl_uint count, void **pointers, void *free_function, void *data, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocking, void *target, const void *source, size_t size, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueSVMMemFill(cl_command_queue queue, void *pointer, const void *pattern, size_t pattern_size, size_t size, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueSVMMap(cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void *pointer, size_t size, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueSVMUnmap(cl_command_queue queue, void *pointer, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueSVMMigrateMem(cl_command_queue queue, cl_uint count, const void **pointers, const size_t *sizes, cl_mem_migration_flags flags, cl_uint waits, const cl_event *wait_list, cl_event *event);

/* Deprecated since OpenCL 1.1, 1.2 or 2.0. */
void *clGetExtensionFunctionAddress(const char *name);
cl_int clUnloadCompiler(void);
cl_int clSetCommandQueueProperty(cl_command_queue queue, cl_command_queue_properties properties, cl_bool enable, cl_command_queue_properties *old);
cl_mem clCreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t width, size_t height, size_t row_pitch, void *host_ptr, cl_int *errcode_ret);
cl_mem clCreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format *format, size_t width, size_t height, size_t depth, size_t row_pitch, size_t slice_pitch, void *host_ptr, cl_int *errcode_ret);
cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueMarker(cl_command_queue queue, cl_event *event);
cl_int clEnqueueBarrier(cl_command_queue queue);
cl_int clEnqueueWaitForEvents(cl_command_queue queue, cl_uint count, const cl_event *events);

/* cl_khr_gl_sharing */
cl_int clGetGLContextInfoKHR(const cl_context_properties *properties, cl_uint name, size_t room, void *value, size_t *size);
cl_mem clCreateFromGLBuffer(cl_context context, cl_mem_flags flags, cl_uint buffer, cl_int *errcode_ret);
cl_mem clCreateFromGLTexture(cl_context context, cl_mem_flags flags, cl_uint target, cl_int level, cl_uint texture, cl_int *errcode_ret);
cl_mem clCreateFromGLRenderbuffer(cl_context context, cl_mem_flags flags, cl_uint renderbuffer, cl_int *errcode_ret);
cl_int clGetGLObjectInfo(cl_mem memory, cl_uint *type, cl_uint *name);
cl_int clGetGLTextureInfo(cl_mem memory, cl_uint name, size_t room, void *value, size_t *size);
cl_int clEnqueueAcquireGLObjects(cl_command_queue queue, cl_uint count, const cl_mem *objects, cl_uint waits, const cl_event *wait_list, cl_event *event);
cl_int clEnqueueReleaseGLObjects(cl_command_queue queue, cl_uint count, const cl_mem *objects, cl_uint waits, const cl_event *wait_list, cl_event *event);

/* cl_khr_il_program, cl_khr_suggested_local_work_size and cl_intel_unified_shared_memory */
cl_program clCreateProgramWithILKHR(cl_context context, const void *il, size_t length, cl_int *errcode_ret);
cl_int clGetKernelSuggestedLocalWorkSizeKHR(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *global, size_t *local);
void *clHostMemAllocINTEL(cl_context context, const cl_mem_properties *properties, size_t size, cl_uint alignment, cl_int *errcode_ret);
void *clDeviceMemAllocINTEL(cl_context context, cl_device_id device, const cl_mem_properties *properties, size_t size, cl_uint alignment, cl_int *errcode_ret);
void *clSharedMemAllocINTEL(cl_context context, cl_device_id device, const cl_mem_properties *properties, size_t size, cl_uint alignment, cl_int *errcode_ret);
cl_int clMemFreeINTEL(cl_context context, void *pointer);
cl_int clMemBlockingFreeINTEL(cl_context context, void *pointer);
cl_int clSetKernelArgMemPointerINTEL(cl_kernel kernel, cl_uint index, const void *pointer);
cl_int clEnqueueMemcpyINTEL(cl_command_queue queue, cl_bool blocking, void *target, const void *source, size_t size, cl_uint waits, const cl_event *wait_list, cl_event *event);
