"""The actions and turn structure that every creature shares."""
