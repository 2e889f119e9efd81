"""The faults. Every call to the store or to a model is a moment at which any of them may strike.

A corrupt reply is one whose framing is broken, or in which a record or a vector is cut short. What the store holds
stays sound, and an id that turns into another valid id is beyond what a client can notice.
"""

from collections import Counter

from betterdb.core.errors import ModelReplyError, ModelUnavailableError, StoreUnavailableError
from betterdb.store.database import Database

STORAGE = ("failure", "lag", "corruption", "lost reply", "partition", "crash")
MODEL = ("time-out", "rate limit", "malformed reply")


class Crash(BaseException):
    """The process is gone. No handler of the product catches this, and nothing that it then tries has any effect."""


class Weather:
    """Each seed has a climate of its own, in which some faults are common and others absent."""

    def __init__(self, random, meanwhile):
        self.now_ms = 1_800_000_000_000
        self.is_calm = False
        self.struck = Counter()
        self.random = random
        self._meanwhile = meanwhile
        self._rates = {fault: random.choice((0, 0.005, 0.02)) for fault in STORAGE}
        self._rates |= {fault: random.choice((0, 0.05, 0.2)) for fault in MODEL}
        self._rates["race"] = random.choice((0.02, 0.1, 0.2))

    def strikes(self, fault, times=1):
        if self.is_calm or self.random.random() >= self._rates[fault] * times:
            return False
        self.struck[fault] += 1
        return True

    def moment(self, process, length=1):
        """Time passes, other processes run, and this one may die."""
        if process.is_dead:
            raise Crash
        if self.strikes("lag", length):
            self.now_ms += self.random.choice((100, 3_000, 8_000))  # the longest outlasts a lease
        for _ in range(1 if length == 1 else 3):
            if self.strikes("race", length):
                self._meanwhile()
        if self.strikes("crash"):
            process.is_dead = True
            raise Crash

    def model_call(self, process):
        self.moment(process, length=4)
        if self.strikes("rate limit"):
            raise ModelUnavailableError("The model answered with status 429.")
        if self.strikes("time-out"):
            self.now_ms += 60_000
            raise self.random.choice((ModelReplyError, ModelUnavailableError))("The model did not answer in time.")


class FaultyDatabase(Database):
    """One process's way to the store."""

    def __init__(self, sound, weather, process):
        vars(self).update(vars(sound))
        self._weather = weather
        self._process = process
        self._cut_off_until_ms = 0

    def call(self, *command):
        self._send()
        return self._receive(super().call(*command))

    def call_many(self, commands):
        self._send()
        return self._receive(super().call_many(commands))

    def transact(self, work):
        def work_and_send(transaction):
            result = work(transaction)
            self._send(length=4)  # between the last read and the commit is where races hurt
            return result

        result = super().transact(work_and_send)
        if self._weather.strikes("lost reply"):
            # A caller that gets no reply to EXEC may try again, so committed work runs again.
            result = super().transact(work_and_send)
        self._receive(None)
        return result

    def _send(self, length=1):
        weather = self._weather
        weather.moment(self._process, length)
        if weather.strikes("partition", 0.3):
            self._cut_off_until_ms = weather.now_ms + 20_000
        if weather.now_ms < self._cut_off_until_ms and not weather.is_calm:
            weather.now_ms += 2_000
            raise StoreUnavailableError("Timed out.")
        if weather.strikes("failure"):
            raise StoreUnavailableError("Refused.")

    def _receive(self, reply):
        weather = self._weather
        if weather.strikes("crash", 0.5):
            self._process.is_dead = True
            raise Crash
        if weather.strikes("lost reply"):
            raise StoreUnavailableError("The connection closed before the reply.")
        if reply and weather.strikes("corruption", 3):
            if (damaged := _cut_short(reply)) == reply:
                raise StoreUnavailableError("Protocol error.")
            return damaged
        return reply


def _cut_short(reply):
    if isinstance(reply, dict):
        return {name: _cut_short(value) for name, value in reply.items()}
    if isinstance(reply, list | tuple):
        return type(reply)(map(_cut_short, reply))
    is_record = isinstance(reply, bytes) and (reply[:2] in (b'{"', b'["', b"[[") or b"\0" in reply or len(reply) > 120)
    return reply[: len(reply) // 2] if is_record else reply
