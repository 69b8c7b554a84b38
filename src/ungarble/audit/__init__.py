"""Find the pages of a site that browsers or crawlers will garble."""

from ungarble.audit.pages import audit_page
from ungarble.audit.results import Finding, Fix, PageAudit, Sight
from ungarble.audit.stored import read_results

__all__ = ["Finding", "Fix", "PageAudit", "Sight", "audit_page", "read_results"]
