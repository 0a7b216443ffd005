"""The outputs of a network that predicts a framed scheme, and their scores.

The logits are two softmaxes side by side: the content classes, then the sites. The logit of
"no site" is fixed at 0, so that each site's logit is already its log-odds.
"""

import torch
from torch import Tensor

from genecad.schemes import CONTENT_FLOOR, FRAMED, NO_SITE, SITE_FLOOR

CONTENT = len(FRAMED.content)


def quantize_framed(logits: Tensor) -> Tensor:
    content, sites = logits[..., :CONTENT], logits[..., CONTENT:]
    content = (content - content.amax(-1, keepdim=True)).clamp_(min=CONTENT_FLOOR)
    sites = (sites / FRAMED.site_step).clamp_(max=127).masked_fill_(sites < SITE_FLOOR, NO_SITE)
    return torch.cat([content / FRAMED.content_step, sites], dim=-1).round_().to(torch.int8)
