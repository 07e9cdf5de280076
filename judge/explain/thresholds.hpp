// Every number that decides a verdict, with its reason. Limits on the amount of work stay in the files that they limit.
//
// Hypotheses are compared by minimum description length: the bits that it takes to describe the result given a
// hypothesis, plus the bits that it costs to state the hypothesis. A gain of n bits is odds of 2^n against chance.
#pragma once

#include <cstdint>

namespace ulpbench::explain {

// What it costs to assume an arithmetic: roughly the log2 of how seldom libraries use it on files of these types.

/// fp64 operands that were converted to fp32. This is nearly free, since fp32 data is often saved as fp64.
inline constexpr double kThroughFp32Bits = 0.5;
/// tf32, fp16 or bf16 operands, which a default setting or autocast gives.
inline constexpr double kCommonCastBits = 4;
/// fp8 operands, or bf16 made by truncation. Nobody gets these without asking.
inline constexpr double kRareCastBits = 12;
/// On top of the cast: scales, a split into two parts, and treating A and B differently.
inline constexpr double kScalingBits = 3;
inline constexpr double kSplitBits = 6;
inline constexpr double kUnlikeCastBits = 4;
/// Integer operands under a scale. This also pays for choosing their width and rounding.
inline constexpr double kFixedPointBits = 16;
/// The search chooses one of about 2^13 quantisers for each operand. It must gain that, and odds of 2^14 beyond it.
inline constexpr double kQuantiserSearchBits = 40;
/// A second rounding to the result's own type, as separate calls for the product and the bias give.
inline constexpr double kSecondRoundingBits = 2;
/// A result that was rounded to the operands' type and widened for saving. It must cost more than a lost last block of
/// K, since both turn 2049 ones into 2048.
inline constexpr double kWidenedResultBits = 6;
/// A narrow format that is neither the type of a file nor evident from the digits of its values.
inline constexpr double kForeignFormatBits = 10;
/// A result that is truncated or rounded twice, a count kept in 16 bits, or an approximate activation.
inline constexpr double kOddEpilogueBits = 8;
/// A 16-bit or fp8 accumulator in the files' own type.
inline constexpr double kCoarseAccumulatorBits = 4;
/// One order of additions among those of its kind: there is one running sum, a few dozen variants and spellings, and
/// about a thousand ways to split K.
inline constexpr double kSequentialOrderBits = 2;
inline constexpr double kVariantOrderBits = 5;
inline constexpr double kSplitOrderBits = 10;
/// An assumption that costs this much must beat a cheaper one by more than chance, however few the elements are.
inline constexpr double kRareBits = 10;

// Choosing between arithmetics.

/// The most bits that one element can cost, so that one NaN does not outweigh all the rest.
inline constexpr double kMostBitsOfElement = 64;
/// Added for each element that a hypothesis cannot account for.
inline constexpr double kMisfitBits = 4;
/// Hypotheses within this many bits of the best are assessed in full.
inline constexpr double kContenderBits = 16;
/// Hypotheses within this many bits of each other tie: the odds are under 8 to 1.
inline constexpr double kTieBits = 3;
/// A gain is reduced by this many of its standard deviations, since many hypotheses are tried.
inline constexpr double kChanceSigmas = 3;
/// By chance, an element's bits under two wrong hypotheses differ by about this much.
inline constexpr double kChanceBitsOfElement = 2;
/// So few elements give no useful standard deviation, so on them a gain is not reduced for chance.
inline constexpr std::int64_t kHandfulOfElements = 8;
/// Fewer distinct elements than this cannot tell noise from a small fault.
inline constexpr std::int64_t kFewElements = 16;
/// A replay that gives this share of the elements has the right order, if the rest are near.
inline constexpr double kReplayedShare = 0.9;
/// The other elements may be off by this many roundings: a part that rounds the other way moves all later partial sums.
inline constexpr double kStepsFromReplay = 4;
/// Results that typically have more significant bits did not come from fp32, even with a scale or a bias.
inline constexpr double kFp64Digits = 34;
/// Adding 16-bit partial sums in fp32 leaves up to this many bits more than the format has.
inline constexpr double kExtraDigitsOfParts = 4;
/// Emulated fp64 of unknown rounding must keep more bits than fp32 could, or it would excuse anything.
inline constexpr int kFewestEmulatedBits = 28;

/// Quantisers are looked for if the median error is between these shares of a typical sum. int8 in short blocks gives
/// 0.003, and unrelated values give 0.67 or more.
inline constexpr double kLeastQuantisedError = 1e-4;
inline constexpr double kMostQuantisedError = 0.6;
/// A quantiser replaces another if it lowers the loss by this share. Less comes by chance, from errors too small to
/// see.
inline constexpr double kLeastQuantiserGain = 0.03;

// How far an honest element may stray.

/// The limit on an element's error, in standard deviations of the noisiest likely order. A normal variable passes 8
/// once in 10^15 draws.
inline constexpr double kSigmas = 8;
/// A rounding error is uniform over one spacing, which is on average 1.44 unit roundoffs of the value: 1.44 / √12.
inline constexpr double kSigmaOfRounding = 0.42;
/// An unknown order may add this many terms, or sums of terms, one after another. The noise of that is 3e-5 of a sum of
/// like signs, or two of its terms. A longer running sum could hide whole blocks, so only its replay excuses it.
inline constexpr std::int64_t kLongestChain = 1 << 16;
/// Beyond that length the tensor cores' truncation is charged at its mean: since Ampere, this share of its worst case.
inline constexpr double kMeanShareOfCuts = 1.0 / 6;
/// A margin on the drift of small terms that a large sum rounds. It is computed for only two sizes of that sum.
inline constexpr double kDriftMargin = 1.25;
/// The root mean square of all deviations may be this, plus kFewElementsMargin / √n. It is 1 for the noisiest order.
inline constexpr double kMostNoise = 1.5;
/// The root mean square of n errors varies by about 1/√n of itself. This many of those are allowed.
inline constexpr double kFewElementsMargin = 4;
/// A 16-bit sum may be far quieter than its noisiest order. With this many elements the sample shows its noise, and an
/// element may be kOutlierFactor times the deviation that kTypicalShare of them stay under: 16 sigmas of normal noise.
inline constexpr std::int64_t kElementsThatShowNoise = 32;
inline constexpr double kTypicalShare = 0.9;
inline constexpr double kOutlierFactor = 10;
/// Applying two scales and a bias takes at most this many roundings.
inline constexpr double kEpilogueRoundings = 4;
/// What printing took from each operand is independent and uniform, so 3 times the norm of the bounds is 5 sigmas.
inline constexpr double kDoubtNorms = 3;
/// The low parts of an fp16 or tf32 split have 11 bits, which libraries round in their own ways: 2^5 fp32 roundings.
inline constexpr double kStepsOfSplit = 32;
/// The error of GELU and SiLU as a share of their argument: 4 roundings in fp32, or the bound of tanh.approx.
inline constexpr double kActivationRoundings = 4;
inline constexpr double kApproximateActivationError = 0x1p-11;

// When a coarse accumulator may excuse a result although no replay confirms it, which is called a guess.

/// The largest relative error that a guess excuses.
inline constexpr double kMostGuessedError = 0.01;
/// The same if a split-K replay matches, but on so few elements that it may be chance. 16 times the parts err 4 times
/// as much.
inline constexpr double kMostErrorOfChanceMatch = 0.04;
/// An error within this many times that of rounding the true answer gets no warning: a fault so small does no harm.
inline constexpr double kHarmlessErrorRatio = 3;
/// An error within this share of one rounding comes from a partial sum that rounded the other way. A race errs by more.
inline constexpr double kSlightMissSteps = 0.5;
/// Partial sums in 16 bits put at least kFaintMissShare of the elements off by over kFaintMissSteps roundings. fp32
/// tensor cores do not, even at K = 16384, although their worst case would allow it.
inline constexpr double kFaintMissSteps = 1.0 / 16;
inline constexpr double kFaintMissShare = 0.05;
/// A 16-bit accumulator changes at least this share of the elements that it can change, unless all errors are slight.
inline constexpr double kLeastMovedShare = 0.02;
/// If it changes fewer than this share, it typically changes them by no more than kMinoritySteps roundings.
inline constexpr double kMinorityShare = 0.4;
inline constexpr double kMinoritySteps = 4;
/// It can change an element with this many significant terms, if one rounding is at least kVisibleStep of a typical
/// term.
inline constexpr double kTermsThatRound = 3;
inline constexpr double kVisibleStep = 0x1p-10;
/// Fewer elements than this show no pattern of rows and columns.
inline constexpr std::int64_t kElementsThatShowPatterns = 48;
/// Roundings are independent. An error of which this share is common to a row or a column is something else.
inline constexpr double kMostShareOfLine = 0.4;

// When a fault is named: the bits that it must gain on honest arithmetic, after paying for its parameters.

/// If no honest arithmetic fits. This is low, since only the fault's name is in doubt.
inline constexpr double kBitsAgainstNothing = 6;
/// If only a guess fits, at an error above kMostGuessedError.
inline constexpr double kBitsAgainstFarGuess = 10;
/// If a guess fits. Testers run thousands of honest results, so odds of thousands to one are too few.
inline constexpr double kBitsAgainstGuess = 16;
/// If ordinary arithmetic fits. Below this, a fault that is named also gets the honest cause as a tie.
inline constexpr double kBitsAgainstSound = 24;
/// If a fault and a rounding give the very same value. The fault must then be twice as plausible.
inline constexpr double kBitsOnPlainTerms = 1;
/// A fault that gains this much and is not named is a tie.
inline constexpr double kBitsToTie = 8;
/// The parameters of a loop that forgets its last block cost no more than this.
inline constexpr double kLostBlockBits = 6;
/// More than one range, or a free weight, costs more than this.
inline constexpr double kElaborateFaultBits = 32;
/// The cost of a fitted weight or factor with a few digits, and of one that has a reason, such as 1/K.
inline constexpr double kFittedFactorBits = 14;
inline constexpr double kNaturalFactorBits = 5;
/// A fault may leave this share of the elements unexplained, such as those that read outside the files.
inline constexpr double kMostMisfitShare = 0.02;
/// How many times a fault must shrink the residual: to count at all; where it or the honest side needs a guess; and
/// where it still leaves a residual that no arithmetic explains.
inline constexpr double kCollapse = 2;
inline constexpr double kClearCollapse = 4;
inline constexpr double kOverwhelmingCollapse = 32;
/// A factor is considered if it leaves no more than this share of the result's energy.
inline constexpr double kMostEnergyLeftByFactor = 0.1;
/// A fitted number is taken for a round one within this many standard errors.
inline constexpr double kSnapSigmas = 6;

// The shapes of wrong regions.

/// A wrong element can lie near the true value by chance, so this share of a line or a region counts as all of it.
inline constexpr double kMostShare = 0.9;
inline constexpr double kNearlyAllShare = 0.97;
/// Isolated elements are at most this share of the result.
inline constexpr double kSparseShare = 0.05;
/// A value other than 0 and NaN that this many wrong elements hold is what the buffer was filled with.
inline constexpr std::int64_t kCopiesOfFill = 4;
/// Unrelated values are typically off by 1 to 1.4 times the true value, and zeros by exactly that value.
inline constexpr double kUnrelatedError = 0.8;
/// Tiles are multiples of this.
inline constexpr std::int64_t kSmallestTile = 8;

// Tolerances and --expect.

/// The largest of 2^24 normal errors is about 5.5 standard deviations.
inline constexpr double kToleranceSigmas = 6;
/// Room for other inputs of the same kind: twice the errors seen, and twice again if they were few or only a sample.
inline constexpr double kToleranceMargin = 2;
inline constexpr std::int64_t kElementsThatShowTails = 100;
/// A tolerance for 16-bit partial sums covers every split into up to this many parts, which is more than cuBLAS makes.
inline constexpr std::int64_t kMostParts = 64;
/// A larger rtol would pass a sum that lacks half its terms, so none is given.
inline constexpr double kLargestUsefulRtol = 0.2;
/// The error may be this many times the expected variant's. Two orders differ by less; tf32's two roundings by 2.6
/// times.
inline constexpr double kExpectedErrorRatio = 1.5;
/// An fp32 running sum that errs by more is coarser than bf16, so it lacks the usual accuracy even if a replay gives
/// it.
inline constexpr double kMostDriftOfRunningSum = 0.01;

}  // namespace ulpbench::explain
