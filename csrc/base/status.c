#include "fastsplit.h"

int32_t fs_interface_version(void) { return FS_INTERFACE_VERSION; }

const char *fs_status_message(fs_status status) {
    switch (status) {
    case FS_OK: return "no error";
    case FS_NO_MEMORY: return "out of memory";
    case FS_CANCELLED: return "cancelled by the caller";
    case FS_BAD_ARGUMENT: return "an argument is NULL or out of range";
    case FS_BAD_ROW: return "rows holds an index that is out of range";
    case FS_BAD_FEATURE: return "features holds an index that is out of range";
    case FS_BAD_WEIGHT: return "sample_weight must be finite and not negative";
    case FS_NO_WEIGHT: return "sample_weight is zero for every row";
    case FS_BAD_TARGET: return "y holds a value that is missing, infinite or out of range";
    case FS_BAD_SIZE: return "a struct's size is not set, or is that of a newer library";
    case FS_BAD_COLUMN: return "a column or a sparse matrix is not valid";
    case FS_BAD_CRITERION:
        return "the criterion is unknown, or its settings or targets do not suit it";
    case FS_BAD_LIMIT: return "a limit is negative or NaN";
    case FS_BAD_CONSTRAINT: return "a monotone constraint or its bounds do not suit the objective";
    case FS_WRONG_TABLE:
        return "the table's rows or columns do not fit the objective, split or tree";
    case FS_NODE_NOT_READY: return "the node has not been set, or has found no such split";
    case FS_BAD_VALUE: return "the criterion's value function gave a number that is not finite";
    case FS_TOO_LARGE: return "the tree has more values than max_values";
    default: return "unknown status";
    }
}
