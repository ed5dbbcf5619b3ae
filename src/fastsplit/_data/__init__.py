"""X and y, each read once: columns, levels, the schema, criteria and targets."""
