"""What is built on the steps: blame, bisect, history, authoring and calibration."""
