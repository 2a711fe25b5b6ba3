"""What libraries do, as tables: one file for each library. `catalog.KNOWN` holds them all."""
