"""The losses φ, the simplex code, the calibration function and the calibration bound."""
