"""Write `release_070b0fa/`: each stored format, as the commands of that commit wrote it.

    git worktree add ../release 070b0fa
    python -m tests.compatibility.generate_fixtures ../release/src

All text is fictional and model-written, and code computes the labels. The base models have random
weights. They are committed, because models are tied to the SHA-256 of their base's files.
"""

import argparse
import csv
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from random import Random

import numpy as np
import torch
import transformers
from PIL import Image
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from tests.compatibility.scripted_servers import CURATE_COMMAND, serve_curation_models

OUTPUT_DIRECTORY = Path(__file__).with_name("release_070b0fa")
REVISION = "0" * 40
FLOAT32 = ("--dtype", "float32", "--device", "cpu")

CHEST_TASK = """\
questions:
  pneumothorax: {type: noul, instructions: "Is there a pneumothorax?"}
  cardiomegaly: {type: noul, instructions: "Is the heart enlarged?"}
  effusion_side:
    type: choice
    instructions: Which side has a pleural effusion?
    criteria: {left: null, right: null, neither: there is no effusion}
  edema_grade:
    type: score
    instructions: How severe is the edema?
    criteria: [none, mild, severe]
  largest_nodule_mm:
    type: number
    instructions: How large is the nodule?
    unit: mm
    pick: largest
  prior_study_date: {type: date, instructions: "When was the prior study?"}
  follow_up_months: {type: duration, instructions: "When is the follow-up?", unit: months}
  follow_up_exam: {type: text, instructions: "Which examination is recommended?"}
rules:
  large_nodule:
    conditions: [{of: largest_nodule_mm, at_least: 8}]
"""
BOX_QUESTIONS = {
    "red": {"type": "noul", "instructions": "Is it red?"},
    "colour": {
        "type": "choice",
        "instructions": "Which colour?",
        "criteria": {"red": None, "green": None, "blue": None},
    },
    "size": {"type": "score", "instructions": "How large?", "criteria": ["small", "wide", "huge"]},
}
IMAGE_TASK = """\
images: {}
questions:
  bright: {type: noul, instructions: "Is the image bright?"}
"""
RECIPE = """\
format: 1
base: fixtures/decoder
kind: pointer
score_head: ordinal
name_prior: true
rank: 4
alpha: 8
objective: log-loss
learning_rate: 0.01
epochs: 1
batch_size: 8
hold_out: 0.2
shuffle_options: true
max_tokens: 2048
seed: 3
checkpoint_seconds: 0
data:
  - examples: box_examples.jsonl
    repeat: 2
  - table: boxes.csv
    name: table
    task: box_task.yaml
    id: id
    text: [text]
    group: group
    rows: 12
    balance: true
    hold_out_first: 6
    wordings:
      colour:
        instructions: ["What is its colour?"]
        synonyms: {red: [scarlet], green: [lime], blue: [navy]}
    derived:
      blue:
        of: colour
        question: {type: noul, instructions: "Is it blue?"}
        answers: {red: "no", green: "no", blue: "yes"}
        share: 0.5
  - generate: none_of_the_above
    rows: 2
"""
SCENARIOS = """\
format: 1
scenarios:
  contrast_scan:
    subjects: [a chest request, a liver request, a knee request]
    facts:
      consent: {true: the form is signed, false: the form is not signed}
      allergy: {true: the patient is allergic, false: the patient is not allergic}
      fasted: {true: the patient has fasted, false: the patient has not fasted}
    rule: {all: [consent, {any: [{not: allergy}, {at_least: 2, of: [consent, fasted, allergy]}]}]}
    outcome: {true: the scan goes ahead, false: the scan is postponed}
    question: Does the scan go ahead?
"""
SUITE = """\
format: 1
families:
  boxes:
    development: {{file: box_examples.jsonl, sha256: "{examples}"}}
    test: {{file: box_examples.jsonl, rows: 12, sha256: "{examples}"}}
  colours:
    section: out-of-domain
    question: {{type: choice, instructions: "Which colour?", criteria: {{red, green, blue}}}}
    reworded: {{type: choice, instructions: "What colour?", criteria: {{scarlet, lime, navy}}}}
    test: {{file: colours.csv, rows: 12, sha256: "{table}"}}
"""
CHAT_TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)
# Wordings that the training reports lack, so that some answers are uncertain or out of scope.
UNSEEN_REPORTS = [
    "Possible tiny right pneumothorax. The heart is borderline enlarged.",
    "The left pleural effusion has resolved. No pneumothorax. The heart size is normal.",
    "Blunting of the right costophrenic angle may be a trace effusion or scarring.",
    "There is a 5 mm nodule in the left lung. There is a 1.4 cm nodule in the right lung.",
    "The nodule measures 12 x 9 mm. Recommend chest CT in 3-6 months.",
    "HISTORY: Pneumothorax.\nFINDINGS: The lungs are clear. The heart size is normal.",
    "FINDINGS: Small left pneumothorax. No edema.\nADDENDUM: There is no pneumothorax.",
    "FINDINGS: The lungs are clear.\nADDENDUM: Small left pneumothorax.",
    "The menisci and cruciate ligaments are intact. Patellar cartilage is preserved.",
]
# Runs the CLI, and exits as soon as the checkpoint of step 4 is on disk.
INTERRUPTED_CLI = """\
import os
from firstread.cli.app import main
from firstread.training.decision.checkpoints import Snapshot

save = Snapshot.save
def save_and_exit(snapshot, directory):
    save(snapshot, directory)
    if snapshot.step == 4:
        os._exit(0)
Snapshot.save = save_and_exit
main()
"""


def create_report(random):
    """Return a report and its labels, for the chest task and for `cxr` and `follow-up`."""
    has_pneumothorax, has_cardiomegaly = (random.random() < 0.35 for _ in range(2))
    side = random.choice(["left", "right", "neither"])
    grade = random.choice(["none", "none", "mild", "severe"])
    size = random.choice(["", random.randrange(4, 16)])
    months = random.choice(["", 3, 6, 12])
    exam = months and random.choice(["chest CT", "radiograph"])
    date = random.choice(["", f"2021-0{random.randrange(1, 10)}-{random.randrange(10, 29)}"])
    findings = [
        random.choice(
            ["Small apical pneumothorax.", "There is a large pneumothorax."]
            if has_pneumothorax
            else ["No pneumothorax.", "The lungs are fully expanded."]
        ),
        random.choice(
            ["The heart is enlarged.", "Moderate cardiomegaly."]
            if has_cardiomegaly
            else ["The heart size is normal.", "The mediastinum is unremarkable."]
        ),
        "The pleural spaces are clear." if side == "neither" else f"Layering {side} effusion.",
        "The vessels are distinct." if grade == "none" else f"There is {grade} edema.",
        *([f"A lung nodule measures {size} mm."] if size else []),
        *random.sample(["The bones are intact.", "The tube ends 4 cm above the carina."], 1),
    ]
    random.shuffle(findings)
    sections = {
        "HISTORY": random.choice(["", "Cough.", "Chest pain for 2 days."]),
        "COMPARISON": date and f"Prior study of {date}.",
        "FINDINGS": " ".join(findings),
        "IMPRESSION": months and f"Recommend {exam} in {months} months.",
    }
    if sections["HISTORY"] or random.random() < 0.5:
        text = "\n".join(f"{heading}: {body}" for heading, body in sections.items() if body)
    else:
        text = " ".join(filter(None, sections.values()))
    return {
        "report": text,
        "pneumothorax": int(has_pneumothorax),
        "cardiomegaly": int(has_cardiomegaly),
        "pleural_effusion": int(side != "neither"),
        "effusion_side": side,
        "edema_grade": grade,
        "largest_nodule_mm": size or "absent",
        "prior_study_date": date or "absent",
        "follow_up_months": months or "absent",
        "follow_up_exam": exam or "absent",
    }


def create_box(random):
    colour = random.choice(list(BOX_QUESTIONS["colour"]["criteria"]))
    size = random.randrange(3)
    text = f"Box {random.randrange(1000)} is {BOX_QUESTIONS['size']['criteria'][size]} and {colour}"
    return {"text": text, "red": colour == "red", "colour": colour, "size": size}


def write_table(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["id", *rows[0]], lineterminator="\n")
        writer.writeheader()
        writer.writerows({"id": f"r{index}", **row} for index, row in enumerate(rows))


def write_report_inputs(random):
    Path("inputs/chest_task.yaml").write_text(CHEST_TASK)
    training = [create_report(random) for _ in range(300)]
    # Wrong labels give each calibration a temperature and biases that are far from the identity.
    for row in training[::60]:
        row["cardiomegaly"] ^= 1
    write_table("training.csv", training)
    labelled = [create_report(random) for _ in range(16)]
    write_table("inputs/labelled_reports.csv", labelled)
    texts = [*(row["report"] for row in labelled), *UNSEEN_REPORTS]
    write_table("inputs/reports.csv", [{"report": text} for text in texts])


def write_box_inputs(random):
    Path("inputs/box_task.yaml").write_text(json.dumps({"questions": BOX_QUESTIONS}, indent=1))
    boxes = [create_box(random) | {"group": f"g{index // 2}"} for index in range(24)]
    write_table("inputs/boxes.csv", boxes)
    write_table("inputs/colours.csv", [{"state": b["text"], "label": b["colour"]} for b in boxes])
    lines = []
    for index in range(24):
        box = create_box(random)
        if index % 6 == 0:
            box |= {"red": 0.75, "colour": {"red": 0.75, "blue": 0.25}, "size": [0.1, 0.7, 0.2]}
        questions = {name: q | {"label": box[name]} for name, q in BOX_QUESTIONS.items()}
        fields = {"format": 1, "id": f"e{index}", "family": "boxes", "group": f"g{index // 2}"}
        lines.append(json.dumps(fields | {"state": box["text"], "questions": questions}) + "\n")
    Path("inputs/box_examples.jsonl").write_text("".join(lines))
    Path("inputs/recipe.yaml").write_text(RECIPE)
    Path("inputs/scenarios.yaml").write_text(SCENARIOS)
    checksums = {
        key: hashlib.sha256(Path("inputs", name).read_bytes()).hexdigest()
        for key, name in (("examples", "box_examples.jsonl"), ("table", "colours.csv"))
    }
    Path("inputs/suite.yaml").write_text(SUITE.format(**checksums))


def write_image_inputs():
    random = np.random.default_rng(0)
    Path("inputs/image_task.yaml").write_text(IMAGE_TASK)
    for table, count in (("training_images.csv", 120), ("inputs/images.csv", 6)):
        directory, rows = Path(table).with_suffix(""), []
        directory.mkdir()
        for index in range(count):
            pixels = random.integers(0, 80, (16, 16), np.uint8) + np.uint8(170 * (index % 2))
            Image.fromarray(pixels).save(directory / f"{index}.png")
            rows.append({"path": f"{directory.name}/{index}.png", "bright": index % 2})
        write_table(table, rows)


def create_hub_snapshot(name):
    """Return a snapshot directory for `fixtures/NAME` in a private Hugging Face cache."""
    repository = Path("hub", f"models--fixtures--{name}")
    (repository / "refs").mkdir(parents=True)
    (repository / "refs" / "main").write_text(REVISION)
    return repository / "snapshots" / REVISION


def write_base_models():
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}

    text = (Path("training.csv").read_text() + CHEST_TASK).lower()
    characters = "abcdefghijklmnopqrstuvwxyz0123456789"
    tokens = {*re.findall(r"[a-z]+|[^\w\s]", text), *characters, *(f"##{c}" for c in characters)}
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(tokens)]
    directory = create_hub_snapshot("encoder")
    transformers.BertTokenizer(
        {token: index for index, token in enumerate(vocabulary)}, model_max_length=256
    ).save_pretrained(directory)
    config = transformers.BertConfig(
        **sizes, vocab_size=len(vocabulary), intermediate_size=32, max_position_embeddings=256
    )
    encoder = transformers.BertModel(config)
    # Words must outweigh positions, or a short fit learns nothing.
    encoder.embeddings.word_embeddings.weight.data *= 5
    encoder.save_pretrained(directory)

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        special_tokens=["<|pad|>", "<|start|>", "<|end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    words = "Yes No red green blue small wide huge Box is and Which colour How large"
    tokenizer.train_from_iterator([f"{word} {word}" for word in words.split()], trainer)
    directory = create_hub_snapshot("decoder")
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token="<|end|>", chat_template=CHAT_TEMPLATE
    ).save_pretrained(directory)
    config = transformers.LlamaConfig(
        **sizes,
        vocab_size=tokenizer.get_vocab_size(),
        intermediate_size=64,
        initializer_range=0.15,
        tie_word_embeddings=True,
    )
    transformers.LlamaForCausalLM(config).save_pretrained(directory)

    directory = create_hub_snapshot("image-encoder")
    config = transformers.Dinov2Config(**sizes, mlp_ratio=1, image_size=16, patch_size=4)
    transformers.Dinov2Model(config).save_pretrained(directory)
    preprocessor = {"image_mean": [0.5] * 3, "image_std": [0.25] * 3, "size": 16}
    (directory / "preprocessor_config.json").write_text(json.dumps(preprocessor))


def run_release(source_directory):
    """Run the release's commands in the current directory."""
    environment = os.environ | {
        "PYTHONPATH": str(source_directory),
        "FIRSTREAD_CACHE": "cache",
        "FIRSTREAD_LEDGER": "test-reads.jsonl",
        "FIRSTREAD_MODELS": "bases",
    }

    def run_command(*arguments, entry_point=("-m", "firstread"), **variables):
        command = [sys.executable, *entry_point, *map(str, arguments)]
        subprocess.run(command, env=environment | variables, check=True)

    def record_labels(name, table, task, *options):
        run_command(
            "label", f"inputs/{table}", "--task", task, *options, *FLOAT32, "-o", f"{name}.csv"
        )
        shutil.copy(f"{name}.csv", "expected")

    for name in ("encoder", "decoder", "image-encoder"):
        run_command("save", f"fixtures/{name}", "-o", f"bases/{name}", HF_HUB_CACHE="hub")

    chest_task = "inputs/chest_task.yaml"
    fit_options = ("--base", "fixtures/encoder", "--max-error", 0.05, "--device", "cpu")
    run_command("fit", "training.csv", "--task", chest_task, *fit_options, "-o", "specialist")
    run_command("save", "specialist", "-o", "saved_specialist")
    record_labels("specialist", "reports.csv", chest_task, "--model", "specialist")
    options = ("--task", chest_task, "--model", "specialist", *FLOAT32)
    run_command("eval", "inputs/labelled_reports.csv", *options, "-o", "report")
    shutil.copy("report/metrics.json", "expected/metrics.json")

    for task, target_options in (
        ("cxr", ("--aim", "balanced", "--max-missed", 0.1)),
        ("follow-up", ("--max-error", 0.05)),
    ):
        calibration = f"calibrations/{task}.json"
        run_command(
            "calibrate",
            "training.csv",
            "--task",
            task,
            *target_options,
            *FLOAT32,
            "-o",
            calibration,
        )
        record_labels(task, "reports.csv", task, "--calibration", calibration)

    image_task = "inputs/image_task.yaml"
    fit_options = ("--base", "fixtures/image-encoder", "--max-error", 0.05, "--device", "cpu")
    run_command(
        "fit", "training_images.csv", "--task", image_task, *fit_options, "-o", "image_specialist"
    )
    record_labels("image_specialist", "images.csv", image_task, "--model", "image_specialist")

    train, box_task = ("train", "inputs/recipe.yaml", *FLOAT32), "inputs/box_task.yaml"
    run_command(*train, "-o", "interrupted", entry_point=("-c", INTERRUPTED_CLI))
    run_command(*train, "-o", "pointer")
    run_command(*train, "--set", "kind=readout", "-o", "readout")
    run_command("save", "pointer", "-o", "saved_pointer")
    record_labels("pointer", "boxes.csv", box_task, "--model", "pointer")
    for name, model in (("readout", "readout"), ("general", "fixtures/decoder")):
        calibration, options = f"calibrations/{name}.json", ("--task", box_task, "--model", model)
        run_command("calibrate", "inputs/boxes.csv", *options, *FLOAT32, "-o", calibration)
        record_labels(name, "boxes.csv", box_task, "--model", model, "--calibration", calibration)

    suite = ("--suite", "inputs/suite.yaml", "--part", "test", "--probe", "rewording")
    run_command("eval", "inputs", *suite, "--model", "pointer", *FLOAT32, "-o", "suite_report")
    shutil.copy("suite_report/metrics.json", "expected/suite_metrics.json")

    with serve_curation_models():
        run_command(*CURATE_COMMAND, "-o", "pairs.jsonl")
    shutil.copy("pairs.jsonl", "expected")


def copy_fixtures():
    """Replace `OUTPUT_DIRECTORY` with the files that the tests read."""
    shutil.rmtree(OUTPUT_DIRECTORY, ignore_errors=True)
    names = """inputs expected bases specialist saved_specialist image_specialist calibrations
        pointer saved_pointer readout interrupted cache"""
    for name in names.split():
        shutil.copytree(name, OUTPUT_DIRECTORY / name)
    shutil.copy("test-reads.jsonl", OUTPUT_DIRECTORY)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source_directory", type=Path, help="the `src` directory of 070b0fa")
    source_directory = parser.parse_args().source_directory.resolve()
    if not (source_directory / "firstread" / "__main__.py").is_file():
        parser.error(f"source_directory {source_directory} has no firstread package")
    with tempfile.TemporaryDirectory() as working_directory, chdir(working_directory):
        for name in ("inputs", "expected", "calibrations"):
            Path(name).mkdir()
        random = Random(0)
        write_report_inputs(random)
        write_box_inputs(random)
        write_image_inputs()
        write_base_models()
        run_release(source_directory)
        copy_fixtures()


if __name__ == "__main__":
    main()
