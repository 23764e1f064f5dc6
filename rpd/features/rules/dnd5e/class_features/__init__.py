"""Class features and racial traits."""
