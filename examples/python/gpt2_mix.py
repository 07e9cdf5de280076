"""Takes GPT-2 from a survey of its linear layers to a mix of formats, and measures that mix on a second text.

On a GPU it finds the fastest mix within the budget. Without one it finds the mix with the fewest bits, and the replay
gives the errors that an H100 would have.

    pip install torch transformers
    python gpt2_mix.py [MAX_KL]
"""

import sys
from collections import Counter

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import ulpbench

MODEL = "openai-community/gpt2"
VARIANTS = ["bf16", "e4m3-block", "int8", "mxfp8", "int4-weights", "nvfp4-weights"]
SURVEYED_TEXT = (
    "The harbour was quiet that morning. Two boats had come in before dawn, and their crews stood on the quay, "
    "arguing about the price of herring and whether the weather would hold until Friday."
)
OTHER_TEXT = (
    "To make the sauce, melt the butter in a small pan, stir in the flour, and add the milk a little at a time. "
    "Keep the heat low, and season it with salt and nutmeg when it has thickened."
)


def main() -> None:
    max_kl = float(sys.argv[1]) if len(sys.argv) > 1 else 1e-2
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = AutoModelForCausalLM.from_pretrained(MODEL).to(device).eval()
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    ids, other_ids = (tokenizer(text, return_tensors="pt").input_ids.to(device) for text in (SURVEYED_TEXT, OTHER_TEXT))

    table = ulpbench.survey(model, (ids,), variants=VARIANTS)
    choices = table.choose(max_kl=max_kl)
    table.report("gpt2_survey.html")
    print(table)
    print(f"\nChosen: {dict(Counter(choices.values()))}, at {choices.bits_per_weight:.1f} bits per weight.")
    print(f"KL on the surveyed text: {choices.kl:.2g} measured, {table.predicted(choices)['kl']:.2g} predicted.")

    with torch.no_grad():
        log_p = model(other_ids).logits.double().log_softmax(-1)
        with ulpbench.use(choices, model=model):
            log_q = model(other_ids).logits.double().log_softmax(-1)
    print(f"KL on another text: {(log_p.exp() * (log_p - log_q)).sum(-1).mean():.2g} measured.")


if __name__ == "__main__":
    main()
