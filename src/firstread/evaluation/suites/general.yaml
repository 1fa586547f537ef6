# Public classification sets, as rows of id, state and label, and generated hard cases.
# recipes/general.yaml trains on none of the rewordings, and on no development row.
format: 1
name: general
families:
  ag_news:
    section: in-distribution
    question:
      type: choice
      instructions: Which section of the news is this article from?
      criteria: {World, Sports, Business, Sci/Tech}
    reworded:
      type: choice
      instructions: An editor must file this piece. Pick the desk that should get it.
      criteria: {global affairs, athletics and games, companies and markets, research and computing}
    development:
      file: ag_news/train.jsonl
      rows: 150
      sha256: 7d9a8df7e90787cd5723a368f3582d91094c4d744d199008a316221f2ff130ef
    test:
      file: ag_news/test.jsonl
      sha256: 93d9f3c3963ab2b7cba346716b98b99f32a813680b7616dbfc65412f1033971f
  boolq:
    section: in-distribution
    question:
      type: noul
      instructions: According to the passage, is the answer to the question yes?
    reworded:
      type: noul
      instructions: Would someone who has read this excerpt reply to the query in the affirmative?
    development:
      file: boolq/train.jsonl
      rows: 150
      sha256: 553ddb0a4feda33b98135124da980178cca51c2303d5610c31d8d7a71168ecbe
    test:
      file: boolq/test.jsonl
      sha256: ed6049334efb52c63aa6bdd4320c009e81f1df2fb5ecc98ab3da6c941504aa22
  mnli:
    section: in-distribution
    question:
      type: choice
      instructions: How does the hypothesis relate to the premise?
      criteria:
        entailment: it must be true
        neutral: it may be true
        contradiction: it must be false
    reworded:
      type: choice
      instructions: Take the first statement as fact. What can be said of the second?
      criteria: {guaranteed, not settled, ruled out}
    development:
      file: mnli/train.jsonl
      rows: 150
      sha256: afd7a32d24277ace4cc0511105b6f17a879a38f2f7c5f773912befb2cd1a76bc
    test:
      file: mnli/test.jsonl
      sha256: fe809a8bd8fdc1c78341f05058e2e98e087e5413ad289ad243ffe33b83b4ede5
  sst5:
    section: in-distribution
    question:
      type: score
      instructions: What is the sentiment of this film review?
      criteria: [very negative, negative, neutral, positive, very positive]
    reworded:
      type: score
      instructions: Judging by these words, what verdict did the critic reach?
      criteria: [dreadful, weak, middling, enjoyable, superb]
    development:
      file: sst5/train.jsonl
      rows: 150
      sha256: 8a3f9c4a52341cee77110978614a14e5ff0942f5d67c97eda364b345a8eb209b
    test:
      file: sst5/test.jsonl
      sha256: 775a5b23c78c0aa9d279dcde3b8b5b4318267fb4335c9cb1ef7f683f1eaa51a5
  emotion:
    section: out-of-domain
    question:
      type: choice
      instructions: Which emotion does the writer express?
      criteria: {sadness, joy, love, anger, fear, surprise}
    test:
      file: emotion/test.jsonl
      sha256: 97953f5b2366d3ede9905a3362a1dd24d0c3485a9ef381f468388cbc22ad20ea
  imdb:
    section: out-of-domain
    question:
      type: noul
      instructions: Is this film review positive?
    test:
      file: imdb/test.jsonl
      sha256: e1de9b392065dded3637d7fb0a72274ca8bc571266e6dbc4e8a28e81a050404f
  yelp_sentences:
    section: out-of-domain
    question:
      type: noul
      instructions: Is this restaurant review positive?
    test:
      file: yelp_sentences/test.jsonl
      sha256: 1b0f102d386fe3ba1b5d9bda86ba8bc8d83b8f1ba66fc952bc19b1bf107db70b
  banking77:
    section: many options
    question:
      type: choice
      instructions: What is the bank's customer asking about?
      criteria: {
        activate_my_card, age_limit, apple_pay_or_google_pay, atm_support, automatic_top_up,
        balance_not_updated_after_bank_transfer, balance_not_updated_after_cheque_or_cash_deposit,
        beneficiary_not_allowed, cancel_transfer, card_about_to_expire, card_acceptance,
        card_arrival, card_delivery_estimate, card_linking, card_not_working,
        card_payment_fee_charged, card_payment_not_recognised, card_payment_wrong_exchange_rate,
        card_swallowed, cash_withdrawal_charge, cash_withdrawal_not_recognised, change_pin,
        compromised_card, contactless_not_working, country_support, declined_card_payment,
        declined_cash_withdrawal, declined_transfer, direct_debit_payment_not_recognised,
        disposable_card_limits, edit_personal_details, exchange_charge, exchange_rate,
        exchange_via_app, extra_charge_on_statement, failed_transfer, fiat_currency_support,
        get_disposable_virtual_card, get_physical_card, getting_spare_card, getting_virtual_card,
        lost_or_stolen_card, lost_or_stolen_phone, order_physical_card, passcode_forgotten,
        pending_card_payment, pending_cash_withdrawal, pending_top_up, pending_transfer,
        pin_blocked, receiving_money, Refund_not_showing_up, request_refund,
        "reverted_card_payment?", supported_cards_and_currencies, terminate_account,
        top_up_by_bank_transfer_charge, top_up_by_card_charge, top_up_by_cash_or_cheque,
        top_up_failed, top_up_limits, top_up_reverted, topping_up_by_card,
        transaction_charged_twice, transfer_fee_charged, transfer_into_account,
        transfer_not_received_by_recipient, transfer_timing, unable_to_verify_identity,
        verify_my_identity, verify_source_of_funds, verify_top_up, virtual_card_not_working,
        visa_or_mastercard, why_verify_identity, wrong_amount_of_cash_received,
        wrong_exchange_rate_for_cash_withdrawal
      }
    development:
      file: banking77/train.jsonl
      rows: 150
      sha256: 0b29de0ace79431c1187ca06d1edad090d3414be1474ee4e580dec161ca5ca09
    test:
      file: banking77/test.jsonl
      sha256: c2175bccd4913173364b6826bb86c666f95fe6656718defbb58fcf1fd25b9b30
  date_arithmetic:
    section: hard
    generate: date_arithmetic
    development:
      seed: 1
      rows: 120
      sha256: 841ec13b321eb6987136d1f06b122483aa487707d9c40eae8bc582d137a6fe9c
    test:
      seed: 2
      rows: 240
      sha256: 3fc1c8617c4ca52c89b468dc3292bfda5777fa83beaddfb7b1b0f3a516741caf
  multi_hop:
    section: hard
    generate: multi_hop
    development:
      seed: 1
      rows: 120
      sha256: a9b463e0e447b89e6eba58839a5322eed78f7b593b9ce4fa7a55e93d5e6e46d2
    test:
      seed: 2
      rows: 240
      sha256: 4a87f54d6f5e81c82ecca3b5bdd867892957e3071ae9d8f4445abceedd88d26e
  paraphrase:
    section: hard
    generate: paraphrase
    development:
      seed: 1
      rows: 120
      sha256: 6769c8ce5ebb2455cbd7b60eeaa2cfc9c37c1341eaa823be71e266e92938f427
    test:
      seed: 2
      rows: 240
      sha256: 3b8481f82fb89fe321016014947ac972dd3e3e647f7f937a525b2288983168cf
