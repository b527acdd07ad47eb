"""The preset for vessels, their kinds and lesions."""
