"""Events' names as verbs, for reasons and reports."""

ADD_TO_CART = ("add to cart", "added to cart")
BEGIN_CHECKOUT = ("begin checkout", "began checkout")
VIEW_A_PRODUCT = ("view a product", "viewed a product")
VERBS = {
    "add to cart": ADD_TO_CART,
    "add to basket": ADD_TO_CART,
    "added to basket": ADD_TO_CART,
    "added to cart": ADD_TO_CART,
    "begin checkout": BEGIN_CHECKOUT,
    "cart": ADD_TO_CART,
    "checkout started": BEGIN_CHECKOUT,
    "page view": ("view a page", "viewed a page"),
    "product added": ADD_TO_CART,
    "product view": VIEW_A_PRODUCT,
    "product viewed": VIEW_A_PRODUCT,
    "view": ("browse", "browsed"),
    "view item": VIEW_A_PRODUCT,
}


def present_tense(event: str) -> str:
    return _verbs(event)[0]


def past_tense(event: str) -> str:
    return _verbs(event)[1]


def _verbs(event: str) -> tuple[str, str]:
    words = event.replace("_", " ")
    return VERBS.get(words, (f"have the event {words}", f"had the event {words}"))
