from ungarble.declared.evidence import document_charset as document_charset
from ungarble.declared.evidence import label_terms as label_terms
