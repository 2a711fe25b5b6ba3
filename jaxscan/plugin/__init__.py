"""`pytest --jaxscan`: the runtime checks, on the instances that a project's tests make."""
