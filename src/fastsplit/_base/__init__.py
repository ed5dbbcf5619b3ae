"""Tools that every part uses: argument checks, limits, threads and configuration."""
