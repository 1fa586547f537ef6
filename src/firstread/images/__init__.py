"""Find and decode DICOM, NIfTI and raster images, and render them for a model."""
