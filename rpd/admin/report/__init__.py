"""The figures and plots of `rpd report`."""
