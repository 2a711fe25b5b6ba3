"""One file a format. Each has `render(report, style) -> str` and sees findings only."""
