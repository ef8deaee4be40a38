"""The lab's patients, and the tests that have been ordered for each."""

from patients.matching import digits, is_name

PATIENTS = {
    ("Jane Doe", "555-1234"): {
        "Lipid panel": "Fast for 12 hours beforehand. Water is fine.",
        "Complete blood count": "No preparation is needed.",
    },
    ("José O'Neil", "202-555-0147"): {"Urinalysis": "Do not urinate for 1 hour beforehand."},
}


def orders_of(name: str, phone_number: str) -> dict[str, str]:
    """Each test with its preparation. Empty unless both the name and the number are a patient's."""
    for (patient, phone), orders in PATIENTS.items():
        if digits(phone) == digits(phone_number) and is_name(name, patient):
            return orders
    return {}
