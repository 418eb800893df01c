"""Messages to a shop. Only the product tells the department, and most products come up once or never."""

import numpy as np
import polars as pl

_LABELLED, _NEW = 300, 10
_PRODUCTS = {
    "kitchen": "kettle toaster saucepan whisk colander blender spatula ladle teapot grater wok skillet corkscrew "
    "peeler casserole cutlery mixer juicer oven microwave fridge dishwasher sieve saucer mug fryer stockpot "
    "griddle cleaver tongs bakeware cookware percolator crockery steamer",
    "clothing": "jacket sweater jeans scarf blouse cardigan raincoat skirt hoodie waistcoat dress shirt tie blazer "
    "parka jumper swimsuit tuxedo vest overcoat poncho gown nightgown pullover tunic bra beanie sweatshirt "
    "anorak kimono leotard shawl bikini bathrobe turtleneck",
    "electronics": "laptop monitor router keyboard printer tablet smartphone webcam modem charger projector headset "
    "television camera speaker scanner smartwatch console joystick amplifier microphone soundbar computer "
    "camcorder subwoofer motherboard touchpad earphone radio calculator drone adapter antenna processor battery",
    "garden": "lawnmower rake hose trowel wheelbarrow sprinkler greenhouse compost flowerpot spade hoe fertiliser "
    "trellis planter shovel mulch birdbath seedling rosebush shrub pergola weedkiller topsoil pruner sapling "
    "turf fern gazebo hedge bonsai pitchfork orchid cactus lavender tulip",
}
_OPENINGS = ("", "Hello. ", "Hi there. ", "Good morning. ", "Sorry to bother you. ", "Quick question. ")
_MESSAGES = (
    "The {} that I ordered has not come.",
    "My {} arrived damaged.",
    "Can I still return the {}?",
    "When will the {} be back in stock?",
    "I was charged twice for the {}.",
    "You sent me the wrong {}.",
    "Is there a discount on this {}?",
    "I would like to exchange my {}.",
)
_ENDINGS = ("", " Thanks.", " Please help.", " Please call me.", " It is urgent.")


def files() -> dict[str, bytes]:
    rng, rows = np.random.default_rng(0), []
    for department in rng.choice(list(_PRODUCTS), _LABELLED + _NEW):
        message = rng.choice(_MESSAGES).format(rng.choice(_PRODUCTS[department].split()))
        rows.append((rng.choice(_OPENINGS) + message + rng.choice(_ENDINGS), str(department)))
    table = pl.DataFrame(rows, ["message", "department"], orient="row")
    return {
        "messages.csv": table[:_LABELLED].write_csv().encode(),
        "new.csv": table[_LABELLED:].drop("department").write_csv().encode(),
    }
