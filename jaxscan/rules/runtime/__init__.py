"""Rules whose findings come from real JAX. Their checks are in `runtime/probe/checks/`."""
