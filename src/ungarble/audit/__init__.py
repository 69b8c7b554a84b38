"""Find the pages of a site that browsers or crawlers will garble.

`evidence` gathers what a page declares and what it is; `checks` turns that into findings, and
`readers` into who sees what. `inputs` and `crawl` find the pages; `summary` and `report` sum up.
The true encoding is always that of `detect`. Finding codes and JSON fields keep their meaning.
"""

from ungarble.audit.pages import audit_page
from ungarble.audit.results import Finding, Fix, PageAudit, Sight, read_results

__all__ = ["Finding", "Fix", "PageAudit", "Sight", "audit_page", "read_results"]
