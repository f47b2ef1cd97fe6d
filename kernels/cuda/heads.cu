/* Sorting segments into groups, and copying their heads to the scratch and back. */
#include "kernels/cuda/heads.cuh"

#include <numeric>

namespace spanlink {

/* The scores that padding may add to a group. By an estimate for an A100 or an H100, they take as
 * long as starting the kernels of one more group. */
constexpr int64_t MOST_WASTED_SCORES = 3 << 20;

int64_t Groups::length_of(int64_t segment) const {
    return attention->segments.starts[segment + 1] - attention->segments.starts[segment];
}

/* A document's segments are mostly in order already, and then the card needs no list. */
void Groups::sort_more() {
    int64_t count = std::min(MOST_SORTED, attention->segments.count - sorted);
    auto precedes = [&](int32_t a, int32_t b) {
        return length_of(a) != length_of(b) ? length_of(a) > length_of(b) : a < b;
    };
    std::iota(order, order + count, (int32_t)sorted);
    sorted += count;
    device_order = SL_ABSENT;
    if (std::is_sorted(order, order + count, precedes))
        return;
    std::sort(order, order + count, precedes);
    device_order = {workspace_scratch(backend), count, 1, 1, SL_I32};
    upload(backend, device_order, order);
}

bool Groups::next(Group &group) {
    sl_segments all = attention->segments;
    if (done == all.count || all.longest == 0)
        return false;
    if (done == sorted)
        sort_more();
    const int32_t *members = order + done % MOST_SORTED;
    group.heads = all.heads;
    group.width = attention->out.columns / all.heads;
    group.longest = std::max<int64_t>(length_of(members[0]), 1);
    group.length = sl_attention_padded(group.longest);
    group.reach = sl_attention_reach(attention, group.longest);
    group.starts = all.device_starts;
    group.order = device_order;
    group.first = device_order.data ? members - order : done;
    group.first_place = all.starts[0];

    int64_t one = group.heads * group.length *
                  sl_attention_row_scratch(attention->qkv.type, group.length, group.width,
                                           group.reach.count, backward);
    int64_t most = std::min(scratch.columns / one, sorted - done), wasted = 0;
    for (group.segments = 1; group.segments < most; group.segments++) {
        int64_t own = sl_attention_padded(length_of(members[group.segments]));
        wasted += group.heads * (group.length * group.length - own * own);
        if (wasted > MOST_WASTED_SCORES)
            break;
    }
    done += group.segments;
    return require(device_of(backend), most > 0, "attend with so little scratch");
}

/* A thread for each pack of `count` copies. A copy is blockIdx.y. */
template <typename Kernel, typename... Arguments>
static void launch_copies(sl_backend *backend, Kernel kernel, Group group, int64_t count,
                          Arguments... arguments) {
    int64_t packs = stack_rows(group) * sl_attention_padded(group.width) / PACK;
    launch(backend, kernel, dim3((unsigned)divide_up(packs, BLOCK), (unsigned)count), BLOCK, group,
           arguments...);
}

/* The origin's row and head, in one part of a tensor such as qkv. */
SL_DEVICE sl_tensor head_in(sl_tensor tensor, const Group &group, Origin origin, int64_t part) {
    return sl_view(tensor, origin.place - group.first_place, 1,
                   (part * group.heads + origin.head) * group.width, group.width);
}

static __global__ void pad_heads_kernel(Group group, sl_tensor scratch, sl_tensor qkv,
                                        sl_tensor d_out) {
    int part = (int)blockIdx.y;
    sl_tensor copy = copy_in(scratch, group, part, qkv.type);
    auto [row, column] = my_pack(copy.columns);
    if (row >= copy.rows)
        return;
    Origin origin = origin_of(group, row);
    Pack pack = {};
    if (origin.position < origin.length)
        pack = load(part == D_OUT ? head_in(d_out, group, origin, 0)
                                  : head_in(qkv, group, origin, part),
                    0, column);
    store(copy, row, column, pack);
}

void pad_heads(sl_backend *backend, Group group, sl_tensor scratch, sl_tensor qkv,
               sl_tensor d_out) {
    launch_copies(backend, pad_heads_kernel, group, (d_out.data ? D_OUT : VALUES) + 1, scratch, qkv,
                  d_out);
}

static __global__ void unpad_heads_kernel(Group group, sl_tensor out, sl_tensor scratch,
                                          int first) {
    int part = (int)blockIdx.y;
    sl_tensor copy = copy_in(scratch, group, first + part, out.type);
    auto [row, column] = my_pack(copy.columns);
    if (row >= copy.rows)
        return;
    Origin origin = origin_of(group, row);
    if (origin.position < origin.length)
        store(head_in(out, group, origin, part), 0, column, load(copy, row, column));
}

void unpad_heads(sl_backend *backend, Group group, sl_tensor out, sl_tensor scratch, Copy first) {
    launch_copies(backend, unpad_heads_kernel, group, out.columns / (group.heads * group.width),
                  out, scratch, first);
}

} // namespace spanlink
