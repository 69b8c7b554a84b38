# The C records of repair.

from libc.stdlib cimport malloc
from ungarble.language.structs cimport Cost, Place

cdef enum:
    GATE_BITS = 19  # of an index into the gate's weights
    PAIR_BITS = 16  # and into its table of ordinary pairs
    HIDDEN = 96     # units in the first layer of a network
    SECOND = 32     # and in the second
    REPLACEMENT = 0xFFFD
    SPACE = 0x20
    WESTERN_ROW = 1  # of windows-1252 in the scorer
    AMPLE = 36  # evidence beyond this tells the scorer no more
    LONG_TEXT = 2048  # worth handing over the GIL
    # No other misreading is tried after one with these log-odds, if it leaves nothing suspect.
    CONCLUSIVE = 7
    # The gate's odds: as it gives one clean sentence in a thousand; that settle a piece which reads
    # soundly as the commonest misreading, and then raises no suspicion; that need no second opinion.
    FAINT_ODDS = 10
    COMMONEST_ODDS = 30
    PLAIN_ODDS = 50

# The forms of an encoding.
cdef enum:
    SINGLE_BYTE, MULTI_BYTE, COMPOSING, UTF8, UTF16_LE, UTF16_BE

# Values of a Byte beside 0 to 255: a character that the encoding lacks, a decoder's replacement
# for bytes that it could not read, and the end of the piece.
cdef enum:
    FOREIGN = 256, LOST, PAST_END

# Kinds of a Reading. A Unit takes the highest among its readings.
cdef enum:
    SOUND
    RESTORED  # damaged, and the context leaves one likely character
    DOUBTFUL  # damaged, and it leaves several
    GAP       # damaged beyond guessing
    INVALID   # cannot have been garbled in this way

# What may happen to mojibake afterwards.
cdef enum:
    MARKED        # a byte became "?" or U+FFFD
    DROPPED       # a byte is gone
    SPACED        # a no-break space became a space
    COLLAPSED     # and was merged with the space after it
    RECASED       # lower-cased or upper-cased
    STRAIGHTENED  # curly quotes and dashes became ASCII
    FOLDED        # NFKC
    STRIPPED      # accents were taken off
    BEHEADED      # the first byte is gone
    DAMAGES

# Indexes of the prices. That of each damage comes first. An edge lies between garbled and clean
# spans; its three prices are for UTF-8, and three more follow for other encodings.
cdef enum:
    LENIENCE = 9  # how far the text as it stands is excused as ornament, from 0 to 1
    EDGE_AT_WORD, EDGE_IN_WORD, EDGE_AT_INVALID
    KNOWN_WORD = 16  # the gain of a legacy encoding's letter that turns a word into a known one
    PRICES

# Indexes of the weights that neighbours have. neighbours.py and RepairBatch.follow_the_rest use them.
cdef enum:
    CAUTION        # the log of how much less they count, once some pieces are clean
    MIXED          # the share of clean pieces at which that is so in full
    FRACTION       # less of a piece counts for little, or a rival would live on slight doubts
    MOST_ODDS      # the log of the odds that they can give
    LEVERAGE       # and of how far they can raise a misreading's own odds, among clean pieces
    FULL_LEVERAGE  # how much further if there are none
    DILUTION       # the power of the number of clean pieces by which mojibake gets rarer
    UNATTESTED     # what a repair counts for others, if an unknown language would look the same
    TELLING        # of n pieces, one is not like the rest if its ratio is below -TELLING log n
    ALWAYS_TELLING
    STRAY_SHARE    # so many such pieces do not keep the others from following
    FOLLOWERS      # and so many may follow, for each piece that can tell
    ABLE_SHARE     # the share of that bar for a piece that can tell: it has words, or is UTF-8

# What the screen knows of a suspect. Each kind of character is counted in all of the piece, and
# then in its worst stretch.
cdef enum:
    GATE_ODDS, PIECE_LENGTH, STRETCH_COST, STRETCH_LENIENT_COST, WORST_COST, STRETCH_RARITY
    IN_LATIN_WORDS, STRETCH_CAPITALS, SEQUENCES, UNKNOWN_WORDS, GARBLED_WORDS, KIND_COUNTS
    KINDS = 10
    SCREEN_FEATURES = 31
    STRETCH = 12  # characters of the worst stretch that are scored

# Room for those, three on each side, and both ends.
cdef struct Stretch:
    Place places[20]
    Cost costs[20]

# The grades of a cell.
cdef enum:
    ASCII, PLAIN, FAINT, SUSPECT

# What a text may hold beside plain mojibake, a bit for each.
cdef enum:
    ESCAPES = 1, ACCENTS = 2, CONTROLS = 4, TRAIL_SLASH = 8
    TOKENS = 16, BROKEN_LINES = 32, SURROGATES = 64, EXTENDED = 128, BEST_FIT = 256

# Bits that tell when a word is in the vocabulary.
cdef enum:
    KNOWN_BEFORE = 1, KNOWN_AFTER = 2

# What the scorer knows of a repair. The first group are sums, the second are not.
cdef enum:
    STRICT_FALL, LENIENT_FALL, NOVEL_FALL  # in cost; the last leaves out what repeats itself
    CHANGES, NOVEL_CHANGES, STUTTERS, ASCENTS, LONE_CHANGES, SPARED, INVALIDS, UNCHANGED, EDGES, GAPS
    OLD_ODDS, NEW_ODDS, LENGTH, ASCII_LETTERS
    DAMAGE_COUNTS
    CHANGED_WORDS = 26, LINE_WORDS = 30  # their letters; four of each, by when they are known
    SUMS = 34
    NEW_COST = 34, WORST_NEW_COST, NEW_RARITY, NEW_LETTERS, NEW_NOT_LATIN, NEW_MARKS, NEW_EAST_ASIAN
    OLD_COST, OLD_LENIENT_COST, OLD_RARITY, OLD_LETTERS, OLD_CAPITALS
    CONTEXT_COST, ASCII_NEIGHBOURS, SHRINKAGE, LEAST_GAIN, DOUBT, NEW_CAPITALS
    WORD_EVIDENCE, ORDINARY, SWAP_EVIDENCE, LINE_SUPPORT, ONE_SCRIPT
    PLACEHOLDERS, KNOWN_SHARE, LINE_AGREEMENT
    EVIDENCE_SQUARED, FALL_SQUARED  # the network takes roots, and must see these two as they are
    FEATURES

cdef struct Table:
    unsigned short *reads   # the character for a byte, or for two as a big-endian number
    unsigned short *writes  # the reverse, up to U+FFFF
    int form
    int row  # in the scorer
    int region  # in the vocabulary, or 0

# Characters that damage leaves in the place of some bytes.
cdef packed struct Alias:
    unsigned int codes[3]
    int length
    int damage
    unsigned long long leads   # a bit for each byte from C0 on
    unsigned long long trails  # and from 80 on

cdef struct Damages:
    Alias *aliases                   # from 1 on, by first character and longest first
    const unsigned char *first       # for each character, its first alias or 0
    const unsigned short *survivors  # for each byte, a bit for each damage that would change it
    unsigned long long undefined     # the bytes from 80 on that a strict decoder rejects

cdef struct Trial:
    Table *wrong
    Table *right
    Damages *damages  # NULL unless the text may be damaged

cdef struct Byte:
    int value
    int starts  # the index of the character that it begins, or -1

# Room to undo the commonest misreading in a text that is not long.
cdef struct ShortText:
    unsigned int codes[LONG_TEXT]
    unsigned int read[LONG_TEXT]
    Byte written[LONG_TEXT + 3]

cdef struct Reading:
    unsigned int code
    int size
    int kind
    int damages        # a bit for each
    unsigned int tail  # an ASCII character that follows, or 0
    float probability

# The least stretch outside ASCII that is whole characters both as it stands and as read anew.
cdef struct Unit:
    int old_start, old_end, new_start, new_end
    int kind, damages
    float probability, gain
    bint is_first  # in its word
    int known, letters  # of that word; only the first unit counts them

# One piece, with room to try one misreading after another on it.
cdef struct Passage:
    const unsigned int *codes
    int count
    int before, after  # more of its line that may be read
    int suspect_start, suspect_end  # the stretch that looks worst
    Cost *costs
    bint is_scored
    const float *prices
    const unsigned char *alphabet  # a bit for each letter of the caller's language, or NULL
    Byte *written
    int size
    int ruled_out  # the damages that this piece shows it has not suffered
    bint is_unattested  # the last repair, as in Option
    bint has_c1    # bytes from 80 to 9F survive in it
    bint has_soft_hyphen
    int suffered  # the damages that its earlier characters show
    unsigned int *fresh  # as read anew, with a best guess for each damaged character
    unsigned int *shown  # the same, with U+FFFD where the guess is doubtful
    int filled
    Cost *fresh_costs
    Place *places
    Unit *units
    int unit_count, unchanged
    float *lattice
    unsigned char *path

# A way to repair a piece.
cdef struct Option:
    int state  # the number of the misreading; 0 stands for "garbled in some unknown way"
    int next   # the piece's next option, or -1
    float ratio  # the log of how much likelier the piece is in this state than clean
    float odds_left, certainty
    float likelihood, share
    Py_ssize_t text
    int length
    unsigned long long digest  # of the text; 0 if that is the piece as it stands
    int old_start, old_end, new_start, new_end  # from the first change to the last
    int spared, gaps, inferred
    float fall
    bint is_unattested  # a language that no model knows would give the same ratio

cdef struct Piece:
    Py_ssize_t start
    int count
    int before, after  # ASCII of the same line or field
    int suspect_start, suspect_end
    float odds  # the gate's
    bint is_scored
    bint is_swept  # it is settled by the gate alone
    bint is_doubted  # it is left, though its neighbours suggest that it is garbled
    bint is_settled, is_utf8  # by a conclusive repair, and one to UTF-8
    unsigned long long key  # the same for pieces that differ only far from what is not ASCII
    int options  # the first, or -1
    float weight, group_weight, clean_likelihood, clean_share
    float counted  # the part of its shares that speaks for other pieces
    int choice  # an option, or -1
    float probability  # that the choice is right

# The pieces of one source, and for each state its odds against "clean" and the pieces in it.
cdef struct Neighbourhood:
    const float *weights
    Piece *pieces
    int count
    Option *options
    float *priors
    float *totals
    float clean, everything, most_odds

cdef enum:
    GUESSES = 6  # that are scored in context
    BEFORE = 4   # characters of that context
    AFTER = 3
    WINDOW = 10  # room for it, the guess and the end

# What is left of a character: a set of values for its first byte, and for each of the others.
cdef struct Remains:
    unsigned long long leads
    unsigned long long trails[3]
    unsigned long long lost  # what a byte that left no trace may have been
    int length, found, size, intact, damages
    unsigned int last  # the ASCII character that was taken for its last byte, or 0
    int last_damage

cdef struct Ways:
    Remains ways[2]

cdef struct Guesses:
    Reading readings[GUESSES]
    float rarities[GUESSES]
    int count, budget

cdef extern from *:
    """
    #define UNGARBLE_MIX 0x9E3779B97F4A7C15ULL
    """
    const unsigned long long MIX "UNGARBLE_MIX"

cdef inline bint is_trail(int value) noexcept nogil:
    return 0x80 <= value < 0xC0

cdef inline bint is_sequence(unsigned int lead, unsigned int trail) noexcept nogil:
    return (0xC2 <= lead <= 0xF4) & is_trail(trail)

cdef inline bint is_mark(int value) noexcept nogil:
    return value == LOST or value == 0x3F

cdef inline bint is_ascii_letter(unsigned int code) noexcept nogil:
    return 0x61 <= code | 0x20 <= 0x7A

cdef inline bint is_latin_code(unsigned int code) noexcept nogil:
    return 0xC0 <= code < 0x2B0 or code >> 8 == 0x1E

cdef inline bint test_and_set(unsigned char *bits, unsigned int index) noexcept nogil:
    cdef bint was_set = bits[index >> 3] >> (index & 7) & 1 != 0
    bits[index >> 3] |= 1 << (index & 7)
    return was_set

cdef inline unsigned int code_before(Passage *passage, Unit *unit) noexcept nogil:
    return passage.codes[unit.old_start - 1] if unit.old_start else 0

cdef inline unsigned int code_after(Passage *passage, Unit *unit) noexcept nogil:
    return passage.codes[unit.old_end] if unit.old_end < passage.count else 0

cdef inline Reading plain(unsigned int code, int size, int kind) noexcept nogil:
    return Reading(code, size, kind, 0, 0, 1)

cdef extern from "Python.h":
    Py_UCS4 *PyUnicode_AsUCS4(object text, Py_UCS4 *buffer, Py_ssize_t room, int ends) except NULL
    str PyUnicode_DecodeUTF32(const char *data, Py_ssize_t size, const char *errors, int *order)
    const int PY_LITTLE_ENDIAN

# The code points of a text, for the caller to free.
cdef inline unsigned int *copy_codes(str text) except NULL:
    cdef Py_UCS4 *codes = <Py_UCS4 *> malloc(4 * len(text) + 4)
    if not codes:
        raise MemoryError
    return <unsigned int *> PyUnicode_AsUCS4(text, codes, len(text) + 1, 1)

cdef inline str text_of(const unsigned int *codes, Py_ssize_t count):
    cdef int order = -1 if PY_LITTLE_ENDIAN else 1  # so that a BOM is kept
    return PyUnicode_DecodeUTF32(<const char *> codes, 4 * count, "surrogatepass", &order)
