"""Checking a page with axe-core."""

from axe_playwright_python.sync_playwright import Axe


def list_serious_violations(page):
    """Return the rule and the first element of each serious or critical violation."""
    return [
        (violation["id"], violation["nodes"][0]["html"])
        for violation in Axe().run(page).response["violations"]
        if violation["impact"] in ("serious", "critical")
    ]
