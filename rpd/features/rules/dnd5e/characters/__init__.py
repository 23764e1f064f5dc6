"""Player characters: building, equipment and derived statistics."""
