/* A tree's nodes in about ten bytes apiece, with nothing lost. docs/file-format.md has the layout.
 *
 * Children come before their parent, whose numbers are stored as their distance from what the
 * children imply. Only the four basic operations go into that, so every machine finds the same. */
#pragma once

#include "base/buffer.h"
#include "tree/nodes.h"

/* Writes to `out`, and returns how many bytes, or -1 without memory. The tree must be valid. */
int64_t pack_tree(const fs_tree *tree, buffer *out);

/* Fills a tree of zeros that has all its fields. The bytes are not trusted: false if they do not
 * make just so many nodes and levels. `find_fault` must still check the rest. */
bool unpack_tree(const uint8_t *bytes, int64_t n_bytes, fs_tree *tree);
