"""Django, read from its source alone. No settings are loaded and no project code is run."""
