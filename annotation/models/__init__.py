from annotation.models.items import Document, Item, Response, Sample, SampleItem, Task
from annotation.models.jobs import Job
from annotation.models.labels import Rating, Ruling, Seat
from annotation.models.people import Invitation, Member, User
from annotation.models.studies import Batch, Event, RubricVersion, Study
from annotation.models.tokens import ApiToken

__all__ = [
    "ApiToken",
    "Batch",
    "Document",
    "Event",
    "Invitation",
    "Item",
    "Job",
    "Member",
    "Rating",
    "Response",
    "RubricVersion",
    "Ruling",
    "Sample",
    "SampleItem",
    "Seat",
    "Study",
    "Task",
    "User",
]
