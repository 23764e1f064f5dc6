"""Settings, secrets, the home directory and presets."""
