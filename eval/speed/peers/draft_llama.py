"""llama.cpp, through its C interface. The shared start, and each post's prompt, are in the cache only once."""

from concurrent.futures import ThreadPoolExecutor

import llama_cpp as llama
from drafting import Post, Write, measure
from job import JOB

_MOST_SEQUENCES = 256  # llama.cpp's limit; the first holds the shared start


class Worker:
    def __init__(self, model: object, shared: list[int], every: list[Post]) -> None:
        drafts = max(len(post.lengths) for post in every)
        self.together = min(JOB.together, (_MOST_SEQUENCES - 1) // drafts)
        sizes = sorted(len(post.prompt) + sum(post.lengths) for post in every)
        room = len(shared) + sum(sizes[-self.together :])
        settings = llama.llama_context_default_params()
        settings.n_ctx = settings.n_batch = max(room, _MOST_SEQUENCES)
        settings.n_seq_max, settings.kv_unified = 1 + self.together * drafts, True
        settings.n_threads = settings.n_threads_batch = JOB.threads // JOB.workers
        settings.flash_attn_type = int(JOB.flash_attention)
        self.context, self.batch = llama.llama_init_from_model(model, settings), llama.llama_batch_init(room, 0, 1)
        self.memory, self.start = llama.llama_get_memory(self.context), len(shared)
        self.sampler = llama.llama_sampler_chain_init(llama.llama_sampler_chain_default_params())
        llama.llama_sampler_chain_add(self.sampler, llama.llama_sampler_init_min_p(JOB.min_p, 1))
        llama.llama_sampler_chain_add(self.sampler, llama.llama_sampler_init_temp(JOB.temperature))
        llama.llama_sampler_chain_add(self.sampler, llama.llama_sampler_init_dist(0))
        self.read([(0, place, token, False) for place, token in enumerate(shared)])

    def read(self, rows: list[tuple[int, int, int, bool]]) -> None:
        """Each row is a sequence, a position, a token, and whether its logits are wanted."""
        batch = self.batch
        batch.n_tokens = len(rows)
        for i, row in enumerate(rows):
            batch.seq_id[i][0], batch.pos[i], batch.token[i], batch.logits[i] = row
            batch.n_seq_id[i] = 1
        if llama.llama_decode(self.context, batch):
            raise SystemExit("llama_decode failed.")

    def write(self, posts: list[Post]) -> list[list[list[int]]]:
        starts = range(0, len(posts), self.together)
        return [drafts for start in starts for drafts in self.write_together(posts[start : start + self.together])]

    def write_together(self, posts: list[Post]) -> list[list[list[int]]]:
        n, rows, going = len(posts[0].lengths), [], {}
        sequences = [range(1 + i * n, 1 + (i + 1) * n) for i in range(len(posts))]
        for own, (prompt, _) in zip(sequences, posts, strict=True):
            llama.llama_memory_seq_cp(self.memory, 0, own[0], -1, -1)
            rows += [(own[0], self.start + i, token, i == len(prompt) - 1) for i, token in enumerate(prompt)]
            going |= dict.fromkeys(own, len(rows) - 1)  # the row that has each draft's logits
        self.read(rows)
        drafts, wanted, places = {}, {}, {}
        for own, (prompt, lengths) in zip(sequences, posts, strict=True):
            for sequence, length in zip(own, lengths, strict=True):
                llama.llama_memory_seq_cp(self.memory, own[0], sequence, -1, -1)
                drafts[sequence], wanted[sequence], places[sequence] = [], length, self.start + len(prompt) - 1
        while going:
            for sequence, row in going.items():
                drafts[sequence].append(llama.llama_sampler_sample(self.sampler, self.context, row))
            going = {each: row for row, each in enumerate(each for each in going if len(drafts[each]) < wanted[each])}
            if going:
                self.read([(each, places[each] + len(drafts[each]), drafts[each][-1], True) for each in going])
        for sequence in drafts:
            llama.llama_memory_seq_rm(self.memory, sequence, -1, -1)
        return [[drafts[sequence] for sequence in own] for own in sequences]


def start(shared: list[int], every: list[Post]) -> Write:
    llama.llama_backend_init()
    settings = llama.llama_model_default_params()
    settings.load_mode = llama.LLAMA_LOAD_MODE_NONE  # a mapped file would count beside its repacked copy
    model = llama.llama_model_load_from_file(JOB.model.encode(), settings)
    workers, pool = [Worker(model, shared, every) for _ in range(JOB.workers)], ThreadPoolExecutor(JOB.workers)

    def write(posts: list[Post]) -> list[list[list[int]]]:
        found = list(pool.map(Worker.write, workers, (posts[i :: JOB.workers] for i in range(JOB.workers))))
        return [found[i % JOB.workers][i // JOB.workers] for i in range(len(posts))]

    return write


measure(start)
