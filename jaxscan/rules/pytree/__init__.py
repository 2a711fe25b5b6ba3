"""Rules about custom pytrees, proved from their source."""
