# Serial, since jaxscan has its own workers and fixes a base and its overrides together.
- id: jaxscan
  name: jaxscan
  description: Report missing Self, faulty pytrees, tracing mistakes and removed JAX names.
  entry: jaxscan report --force-exclude
  language: python
  types_or: [python, pyi, jupyter]
  require_serial: true
  minimum_pre_commit_version: "2.9.2"

- id: jaxscan-fix
  name: jaxscan fix
  description: Apply jaxscan's safe fixes, and report what is left.
  entry: jaxscan fix --force-exclude
  language: python
  types_or: [python, pyi, jupyter]
  require_serial: true
  minimum_pre_commit_version: "2.9.2"

# An isolated environment would lack the project's dependencies, so this uses the project's own.
- id: jaxscan-runtime
  name: jaxscan runtime
  description: Also check pytrees in real JAX. Needs jaxscan in the project's environment.
  entry: jaxscan report --runtime --force-exclude
  language: system
  types: [python]
  require_serial: true
  minimum_pre_commit_version: "2.9.2"
