"""Every row here is invented, in the datasets' layouts."""

import pytest

import firstread as fr
from firstread.formats.labels import read_cases
from firstread.formats.records import open_source
from firstread.schema.errors import InputError
from tests.support import write_csv


def load_cases(path, task, group=None):
    return read_cases(open_source(path), fr.load_task(task).questions, group)


def test_ct_rate_joins_labels_and_reads_each_scan_once(tmp_path):
    reports, labels = (
        tmp_path / "dataset" / name
        for name in ("radiology_text_reports", "multi_abnormality_labels")
    )
    reports.mkdir(parents=True)
    labels.mkdir()
    volumes = ["valid_1_a_1.nii.gz", "valid_1_a_2.nii.gz", "valid_1_b_1.nii.gz"]
    header = [
        "VolumeName",
        "ClinicalInformation_EN",
        "Technique_EN",
        "Findings_EN",
        "Impressions_EN",
    ]
    rows = [[volume, "Nodule?", "Thin", f"Scan {volume[8]}.", "Done."] for volume in volumes]
    write_csv(reports / "validation_reports.csv", [header, *rows])
    values = [[volumes[2], 0, 1], [volumes[1], 1, 0], [volumes[0], 1, 0]]
    write_csv(
        labels / "valid_predicted_labels.csv", [["VolumeName", "Lung nodule", "Emphysema"], *values]
    )

    cases = load_cases(tmp_path, "ct-chest", "patient")
    assert cases.ids == ["valid_1_a", "valid_1_b"]
    assert cases.states[0] == "Findings: Scan a.\nImpression: Done."
    assert cases.labels["lung_nodule"].tolist() == [1, 0]
    assert cases.groups == ["valid_1", "valid_1"]

    write_csv(reports / "train_reports.csv", [header])
    with pytest.raises(InputError, match=r"Name one.*train_reports"):
        open_source(tmp_path)


def test_padchest_expands_parents_and_reads_each_report_once(tmp_path):
    rows = [
        ["", "ImageID", "PatientID", "ReportID", "Report", "MethodLabel", "Labels"],
        [
            0,
            "a.png",
            "p1",
            "11",
            "atelectasi laminar",
            "Physician",
            "['laminar atelectasis', ' dai']",
        ],
        [
            1,
            "b.png",
            "p1",
            "11",
            "atelectasi laminar",
            "Physician",
            "['laminar atelectasis', ' dai']",
        ],
        [2, "c.png", "p2", "12", "enfisem subcutane", "RNN_model", "['subcutaneous emphysema']"],
        [3, "d.png", "p3", "13", "sin inform", "RNN_model", "nan"],
    ]
    write_csv(tmp_path / "PADCHEST_chest_x_ray_images_labels_160K_01.02.19.csv", rows)
    cases = load_cases(tmp_path, "cxr")
    assert cases.ids == ["11", "12"]
    assert len(cases.labels) == 20
    present = {name: labels.tolist() for name, labels in cases.labels.items() if labels.any()}
    assert present == {"atelectasis": [1, 0], "medical_device": [1, 0]}


def test_gudid_joins_product_codes_and_hides_the_status(tmp_path):
    (tmp_path / "device.txt").write_text(
        "PrimaryDI|brandName|companyName|deviceDescription|MRISafetyStatus|laterColumn\n"
        '001|Bolt|Acme|"Long" 2" screw|MR Conditional|x\n'
        "002|Pad|Acme||Labeling does not contain MRI Safety Information|x\n"
        "003|Foam|Other||MR Safe|x\n"
    )
    (tmp_path / "productCodes.txt").write_text(
        "PrimaryDI|productCode|productCodeName\n001|A|Screw\n001|B|Plate\n"
    )
    cases = load_cases(tmp_path, "device-mri-safety", "companyName")
    assert cases.ids == ["001", "003"]
    assert cases.states == [
        'Brand: Bolt\nType: Screw | Plate\nDescription: "Long" 2" screw',
        "Brand: Foam",
    ]
    assert cases.labels["safety"].tolist() == [1, 0]


def test_real_gudid_extract(data_directory):
    cases = load_cases(
        data_directory / "gudid" / "gudid_mri_labelled.csv", "device-mri-safety", "companyName"
    )
    assert (len(cases.ids), len(set(cases.groups))) == (6763, 55)
    assert (cases.labels["safety"] == 0).sum() == 1017
