import pytest

POLICY = """<meta http-equiv="Content-Security-Policy" content="default-src 'none'">"""


def test_axe_reports_a_violation_under_a_strict_policy(page, check_accessibility):
    page.set_content(f'<html lang="en">{POLICY}<title>Form</title><button id="save">Save</button>')
    check_accessibility(page)
    page.evaluate("document.querySelector('#save').textContent = ''")
    with pytest.raises(pytest.fail.Exception, match=r"button-name \(critical\)(.|\n)*#save"):
        check_accessibility(page)
