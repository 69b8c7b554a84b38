from ungarble.declared.scan import Scan as Scan
from ungarble.declared.scan import begin as begin
