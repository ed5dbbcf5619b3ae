#include "fastsplit.h"

int32_t fs_interface_version(void) { return FS_INTERFACE_VERSION; }

const char *fs_status_message(fs_status status) {
    switch (status) {
    case FS_OK: return "no error";
    case FS_NO_MEMORY: return "out of memory";
    case FS_CANCELLED: return "cancelled by the caller";
    case FS_BAD_ARGUMENT: return "an argument is NULL, out of range or does not fit the others";
    case FS_BAD_ROW: return "rows holds an index that is out of range";
    case FS_BAD_FEATURE: return "features holds an index that is out of range";
    case FS_BAD_WEIGHT: return "sample_weight must be finite and not negative";
    case FS_NO_WEIGHT: return "sample_weight is zero for every row";
    case FS_BAD_TARGET: return "y holds a value that is missing, infinite or out of range";
    default: return "unknown status";
    }
}
