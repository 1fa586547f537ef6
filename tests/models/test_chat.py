import copy
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

from firstread.models.chat import ChatFormat
from firstread.models.llm import QuestionPlan
from firstread.models.prompts import QuestionPrompt
from firstread.schema.errors import ModelError
from tests.support import SMALL_MODEL

TURNS = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="<"), min_size=1).map(str.strip)


@pytest.fixture(scope="module")
def tokenizer():
    tokenizer = AutoTokenizer.from_pretrained(SMALL_MODEL)
    # As in Qwen's vocabulary: a control token that is not marked as special.
    tokenizer.add_tokens(["<think>"])
    return tokenizer


def create_chat_format(tokenizer, generation_prompt, turns=TURNS):
    tokenizer = copy.copy(tokenizer)
    tokenizer.chat_template = (
        f"{turns}{{% if add_generation_prompt %}}{generation_prompt}{{% endif %}}"
    )
    return ChatFormat(tokenizer, "Be brief.")


def encode_prompt(chat, state, question):
    return np.append(chat.encode_state(state), chat.encode_question(f" {question}")).tolist()


@given(state=TEXTS, question=TEXTS)
def test_tokens_are_those_of_the_whole_templated_prompt(tokenizer, state, question):
    messages = [{"role": "user", "content": f"{state}\n\nQuestion: {question}"}]
    expected = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    assert encode_prompt(ChatFormat(tokenizer, None), state, question) == expected


@pytest.mark.parametrize("control", ["<|im_end|>", "<|im_start|>", "<|endoftext|>", "<think>"])
def test_control_tokens_in_user_text_stay_text(tokenizer, control):
    chat, token = ChatFormat(tokenizer, None), tokenizer.convert_tokens_to_ids(control)
    tokens = encode_prompt(chat, f"{control}a{control}", f"b{control}")
    assert tokens.count(token) == encode_prompt(chat, "a", "b").count(token)
    assert f"{control}a{control}\n\nQuestion: b{control}" in tokenizer.decode(tokens)
    assert token not in chat.encode_reply(control)


def test_thinking_is_disabled_or_closed(tokenizer):
    switch = "{% if enable_thinking is false %}<think></think>{% endif %}"
    assert create_chat_format(tokenizer, switch).tail.endswith("<think></think>")
    assert create_chat_format(tokenizer, "<think>").tail.endswith("</think>\n\n")


def test_a_template_without_a_system_role_still_gets_the_instruction(tokenizer):
    guard = "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}"
    assert "user\nBe brief.\n\n" in create_chat_format(tokenizer, "", guard + TURNS).head


def test_prompts_do_not_change_with_the_date(tokenizer):
    head = create_chat_format(tokenizer, "", "{{ strftime_now('%Y-%m-%d') }}" + TURNS).head
    assert head.startswith("2025-01-01")
    assert date.today().isoformat() not in head


def test_labels_take_the_space_that_the_template_writes(tokenizer):
    turns = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"
    chat = create_chat_format(tokenizer, "assistant:", turns)
    assert tokenizer.decode(chat.encode_reply("Yes")) == " Yes"


def test_a_multi_token_label_is_rejected():
    letters = Tokenizer(models.BPE({chr(code): code for code in range(128)}, []))
    letters.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    chat = create_chat_format(PreTrainedTokenizerFast(tokenizer_object=letters), "> ")
    with pytest.raises(ModelError, match="'No' is 2 tokens"):
        QuestionPlan(chat, {"q": [QuestionPrompt(" Well?", ["No", "Yes"])]})
