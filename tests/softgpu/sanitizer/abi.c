/* Compiles only if the shim's declarations of the Sanitizer API agree with NVIDIA's headers. */
#include <sanitizer.h>
#include <stddef.h>

#include "shim/record/sanitizer_api.h"

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #theirs)
#define SAME_PLACE(type, member, their_type, their_member)                                         \
    SAME(offsetof(struct type, member), offsetof(their_type, their_member))

SAME(DOMAIN_RESOURCE, SANITIZER_CB_DOMAIN_RESOURCE);
SAME(DOMAIN_LAUNCH, SANITIZER_CB_DOMAIN_LAUNCH);
SAME(EVENT_MODULE_LOADED, SANITIZER_CBID_RESOURCE_MODULE_LOADED);
SAME(EVENT_LAUNCH_BEGIN, SANITIZER_CBID_LAUNCH_BEGIN);
SAME(INSTRUCTION_GLOBAL_ACCESS, SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS);
SAME(INSTRUCTION_ASYNC_COPY, SANITIZER_INSTRUCTION_MEMCPY_ASYNC);
SAME(INSTRUCTION_BULK_LOAD, SANITIZER_INSTRUCTION_BULK_COPY_GLOBAL_TO_SHARED);
SAME(INSTRUCTION_BULK_STORE, SANITIZER_INSTRUCTION_BULK_COPY_SHARED_TO_GLOBAL);
SAME(INSTRUCTION_BULK_REDUCE, SANITIZER_INSTRUCTION_BULK_REDUCTION_SHARED_TO_GLOBAL);

SAME_PLACE(sanitizer_module, context, Sanitizer_ResourceModuleData, context);
SAME_PLACE(sanitizer_module, module, Sanitizer_ResourceModuleData, module);
SAME_PLACE(sanitizer_launch, stream_handle, Sanitizer_LaunchData, hStream);
SAME_PLACE(sanitizer_launch, function, Sanitizer_LaunchData, function);
SAME_PLACE(sanitizer_launch, handle, Sanitizer_LaunchData, hLaunch);
