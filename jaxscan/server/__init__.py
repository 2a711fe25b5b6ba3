"""The language server. It speaks the protocol, and a process of its own does the analysis."""
