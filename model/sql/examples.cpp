#include "model/sql/query.h"

namespace warptally {

std::span<const ExampleQuery> getExampleQueries()
{
    static constexpr ExampleQuery examples[] = {
        {"Kernel time by unit", R"(SELECT unit, count(*) AS kernels, sum(dur) AS ns
FROM activity WHERE kind = 'kernel'
GROUP BY unit ORDER BY ns DESC LIMIT 20)"},
        {"The longest kernels", R"(SELECT id, rank, unit, kernel, dur
FROM activity WHERE kind = 'kernel'
ORDER BY dur DESC LIMIT 20)"},
        {"Kernels too short to be worth a launch",
         R"(SELECT unit, count(*) AS kernels, sum(dur) AS ns, sum(idle_before) AS idle_ns
FROM activity WHERE kind = 'kernel' AND dur < 5000
GROUP BY unit ORDER BY kernels DESC LIMIT 20)"},
        {"Matrix multiplies by shape",
         R"(SELECT op, shape, count(*) AS kernels, sum(dur) AS ns, sum(dur) / count(*) AS mean_ns
FROM activity WHERE family = 'gemm'
GROUP BY op, shape ORDER BY ns DESC LIMIT 20)"},
        {"Units that differ most between ranks",
         R"(WITH sums AS (SELECT unit, rank, sum(dur) AS ns FROM activity GROUP BY unit, rank)
SELECT unit, min(ns) AS least, max(ns) AS most, max(ns) - min(ns) AS spread
FROM sums GROUP BY unit ORDER BY spread DESC LIMIT 20)"},
        {"The longest idle gaps, and what ended them",
         R"(SELECT a.id, a.rank, a.idle_before, a.unit, call.name AS launched_by
FROM activity a LEFT JOIN slice call ON call.id = a.launch_id
ORDER BY a.idle_before DESC LIMIT 20)"},
        {"Host time in syncs, allocations and copies",
         R"(SELECT name, count(*) AS calls, sum(dur) AS ns, max(dur) AS longest
FROM slice WHERE kind = 'API call' AND name REGEXP 'Synchronize|Malloc|Free|Memcpy'
GROUP BY name ORDER BY ns DESC)"},
        {"Copy bandwidth", R"(SELECT a.kernel, count(*) AS copies, sum(s.args ->> 'bytes') AS bytes,
       1.0 * sum(s.args ->> 'bytes') / sum(a.dur) AS gb_per_s
FROM activity a JOIN slice s USING (id) WHERE a.kind = 'copy'
GROUP BY a.kernel ORDER BY bytes DESC)"},
        {"Who waited for whom", R"(SELECT rank, last_rank AS waited_for, count(*) AS calls, sum(wait) AS ns
FROM collective WHERE wait > 0
GROUP BY rank, last_rank ORDER BY ns DESC LIMIT 20)"},
        {"Communication in each step", R"(SELECT s.rank, s.step, s.start, s.dur, sum(a.dur) AS communication_ns
FROM step s JOIN activity a ON a.rank = s.rank AND a.start >= s.start AND a.start < s.start + s.dur
WHERE a.family = 'nccl' GROUP BY s.rank, s.step ORDER BY s.dur DESC LIMIT 20)"},
    };
    return examples;
}

} // namespace warptally
