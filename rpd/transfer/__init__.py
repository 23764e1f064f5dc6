"""Import, export, bundles and recordings."""
