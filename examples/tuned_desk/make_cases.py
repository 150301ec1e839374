"""Writes ./cases.xlsx. Its messages are made up and model-labelled."""

from openpyxl import Workbook

# Those that end with an exclamation mark are urgent.
MESSAGES = {
    "billing": [
        "Could you send me a copy of my last invoice?",
        "I was charged twice, I need the money back today!",
        "Why is the invoice higher than the price you quoted?",
        "When will my refund be paid?",
        "You took money from my card twice, refund it at once!",
        "Can I pay the invoice by bank transfer?",
        "There is a charge on my card that I do not recognise.",
        "Please put our VAT number on the invoice.",
        "The wrong amount was charged, refund it immediately!",
        "My discount is missing from the bill.",
        "How long does a refund to my card take?",
        "Can I split the payment over three months?",
        "I need a receipt for last month's payment.",
        "Stop charging my card and refund me right now!",
        "Which cards can I pay with?",
        "The invoice has the wrong total on it.",
        "What is this extra fee on my bill?",
        "I paid twice and need the refund today!",
    ],
    "delivery": [
        "Where is my parcel at the moment?",
        "My parcel has not come and I need it today!",
        "Can you deliver to another address?",
        "The tracking number shows nothing yet.",
        "The courier lost my package, find it at once!",
        "Do you ship to Norway?",
        "When will my order be shipped?",
        "Could the courier leave the parcel next door?",
        "The delivery is going to the wrong address, stop it immediately!",
        "How many days does delivery take?",
        "I missed the courier. Will they come again?",
        "Can I choose a delivery day?",
        "Has my package left your warehouse?",
        "The parcel must arrive today, ship it right now!",
        "Please send me the tracking link.",
        "Do you deliver on Saturdays?",
        "The parcel is at a depot. Can I collect it?",
        "My delivery is a week late, I need it today!",
    ],
    "account": [
        "How do I change my password?",
        "I am locked out of my account and need to get in today!",
        "I would like to change the email on my account.",
        "The link to reset my password has expired.",
        "Someone hacked my account, lock it at once!",
        "How can I delete my account?",
        "I forgot my username.",
        "Can I turn on two-step login?",
        "A stranger changed my password, block the account immediately!",
        "The login code never reaches my phone.",
        "Can I merge my two accounts?",
        "How do I update my profile?",
        "I cannot remember my password.",
        "My account was stolen, lock it right now!",
        "Why does the site keep logging me out?",
        "Where do I change my account's name?",
        "I would like to close my account.",
        "I cannot log in and must get in today!",
    ],
    "repairs": [
        "The lamp flickers when it gets warm.",
        "The heater is smoking, send someone today!",
        "Can you fix the broken switch on my kettle?",
        "The toaster stopped working last week.",
        "Sparks are coming out of the oven, repair it at once!",
        "Is a cracked lid repaired under the warranty?",
        "My blender makes a grinding noise.",
        "How long does a repair take?",
        "The washing machine is flooding the kitchen, fix it immediately!",
        "The handle of the kettle has come loose.",
        "Do you have a spare part for my broken fan?",
        "The lamp will not switch on any more.",
        "The kettle leaks a little at the bottom.",
        "The toaster is on fire, send someone right now!",
        "My fan rattles. Can it be repaired?",
        "The oven's door is broken.",
        "The blender's motor has stopped working.",
        "The freezer is broken, it must be fixed today!",
    ],
}

book = Workbook()
book.remove(book.worksheets[0])
for title, part in {"Tuning": slice(12), "Gate": slice(12, None)}.items():
    sheet = book.create_sheet(title)
    sheet.append(["Messages to the desk"])
    sheet.append([])
    sheet.append(["Message", "Team", "Urgent"])
    for team, messages in MESSAGES.items():
        for message in messages[part]:
            sheet.append([message, team.capitalize(), "yes" if message.endswith("!") else "no"])
book.save("cases.xlsx")
