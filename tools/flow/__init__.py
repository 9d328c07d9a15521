"""Several steps from one YAML file: `file` reads it, and `runner` runs its `steps`."""
