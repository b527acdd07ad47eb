"""The columns that a stored study may have, and that are no longer written."""

# They neither agreed with observers' masks nor repeated between photos of one eye.
DROPPED = (
    "branching_angle_deg",
    "branching_angle_zone_c_deg",
    "bifurcations_zone_b",
    "artery_bifurcations",
    "artery_bifurcations_zone_b",
    "artery_branching_angle_deg",
    "artery_branching_angle_zone_c_deg",
    "vein_fractal_dimension",
    "vein_bifurcations",
    "vein_bifurcations_zone_b",
    "vein_bifurcations_zone_c",
    "vein_tortuosity_zone_b",
    "vein_curvature_tortuosity_zone_b",
    "vein_tortuosity_density_zone_b",
)
# Stata takes 32 characters.
RENAMED = {"artery_curvature_tortuosity_zone_c": "artery_curv_tortuosity_zone_c"}
RETIRED = (*DROPPED, *RENAMED)
