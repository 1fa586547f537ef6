"""Parse HL7 v2, FHIR, CDA and DICOM SR feeds, and resolve the versions of each report."""
