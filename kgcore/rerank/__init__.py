"""The sum of the base score and its signals: tuning it, measuring it and calibrating it."""
